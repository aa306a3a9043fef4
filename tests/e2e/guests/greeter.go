// An ordinary net/http handler, served by CGI.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
)

func greet(w http.ResponseWriter, r *http.Request) {
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	http.SetCookie(w, &http.Cookie{Name: "client", Value: client})
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, "%s, %s%s\n", r.FormValue("greeting"), r.URL.Path[len("/greet/"):], r.PostFormValue("mark"))
}

func main() {
	http.HandleFunc("/greet/", greet)
	if err := cgi.Serve(nil); err != nil {
		log.Fatal(err)
	}
}
