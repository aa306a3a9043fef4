// A reactor in Go: a module with functions to call. A named instance keeps `primes` between calls.
package main

import "math/big"

var primes = []int64{2}

//go:wasmexport prime
func prime(nth int32) int64 {
	for candidate := primes[len(primes)-1] + 1; len(primes) < int(nth); candidate++ {
		if big.NewInt(candidate).ProbablyPrime(0) {
			primes = append(primes, candidate)
		}
	}
	return primes[nth-1]
}

func main() {}
