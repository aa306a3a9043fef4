// A command in Go: prints how often each word of stdin occurs.
//
//	GOOS=wasip1 GOARCH=wasm go build -o wordcount.wasm examples/guests/wordcount.go
//	echo to be or not to be | vmctl run wordcount.wasm
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
)

func main() {
	counts := map[string]int{}
	words := bufio.NewScanner(os.Stdin)
	words.Split(bufio.ScanWords)
	for words.Scan() {
		counts[words.Text()]++
	}
	if err := words.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(counts)
}
