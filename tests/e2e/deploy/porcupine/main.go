// Reads a history of calls to counters as JSON, and prints whether it is linearizable: Ok, Illegal or Unknown.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"
)

// A call adds one to its counter or only reads it, and gives the count after that. Without a value, nobody knows
// whether it took effect.
type call struct {
	Counter    string
	Adds       bool
	Start, End int64
	Value      *int64

	rank int // Among its counter's calls without a value, by start.
}

type state struct {
	count   int64
	unknown int // How many calls without a value have taken effect.
}

// Calls without a value never end, so any of them can be placed after all the rest. They are alike, so only one
// order of them need be tried.
func step(before, input, _ interface{}) (bool, interface{}) {
	now, c := before.(state), input.(call)
	if c.Adds {
		now.count++
	}
	if c.Value != nil {
		return *c.Value == now.count, now
	}
	now.unknown++
	return c.rank == now.unknown, now
}

func byCounter(history []porcupine.Operation) (parts [][]porcupine.Operation) {
	groups := map[string][]porcupine.Operation{}
	for _, operation := range history {
		name := operation.Input.(call).Counter
		groups[name] = append(groups[name], operation)
	}
	for _, group := range groups {
		parts = append(parts, group)
	}
	return parts
}

func main() {
	var calls []call
	if err := json.NewDecoder(os.Stdin).Decode(&calls); err != nil || len(calls) == 0 {
		log.Fatal("no history: ", err)
	}
	sort.Slice(calls, func(i, j int) bool { return calls[i].Start < calls[j].Start })
	ranks := map[string]int{}
	var history []porcupine.Operation
	for _, c := range calls {
		if c.Value == nil {
			ranks[c.Counter]++
			c.rank, c.End = ranks[c.Counter], math.MaxInt64
		}
		history = append(history, porcupine.Operation{Input: c, Call: c.Start, Return: c.End})
	}
	model := porcupine.Model{Partition: byCounter, Init: func() interface{} { return state{} }, Step: step}
	fmt.Println(porcupine.CheckOperationsTimeout(model, history, time.Minute))
}
