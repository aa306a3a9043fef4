// A web application in Go. It is a command, so Tenure runs it by CGI.
package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/cgi"
)

func main() {
	http.HandleFunc("GET /hello/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintf(w, "Hello, %s!\n", r.PathValue("name"))
	})
	http.HandleFunc("POST /sign", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "name", Value: r.FormValue("name")})
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
	if err := cgi.Serve(nil); err != nil {
		log.Fatal(err)
	}
}
