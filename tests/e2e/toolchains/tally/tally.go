// As tally.wit says, but as a core module.
package main

import (
	"fmt"
	"time"
)

var seen = map[string][]time.Time{}

//go:wasmexport count
func count(number uint32) uint32 {
	if number == 0 {
		clear(seen)
		panic("zero")
	}
	key := fmt.Sprint("number ", number)
	seen[key] = append(seen[key], time.Now())
	return uint32(len(seen[key]))
}

func main() {}
