// Reflection, maps and long arithmetic: invoices go through XML and a template,
// and are hashed and signed with big integers.
//
// Usage: invoices BATCHES
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"math/big"
	"math/rand"
	"os"
	"strconv"
	"text/template"
)

type line struct {
	Product string `xml:"product,attr"`
	Cents   int    `xml:"cents"`
}

type invoice struct {
	Number int
	Lines  []line `xml:"line"`
}

func (i invoice) Totals() map[string]int {
	totals := map[string]int{}
	for _, l := range i.Lines {
		totals[l.Product] += l.Cents
	}
	return totals
}

var page = template.Must(template.New("page").Parse(
	`Invoice {{.Number}}{{range $product, $cents := .Totals}}
{{printf "%-12s %8d" $product $cents}}{{if gt $cents 9000}} *{{end}}{{end}}`))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func render(random *rand.Rand, number int, to *bytes.Buffer) {
	sent := invoice{Number: number}
	for i := 0; i < 20; i++ {
		sent.Lines = append(sent.Lines, line{fmt.Sprintf("part-%x", random.Intn(30)), random.Intn(10000)})
	}
	var received invoice
	must(0, xml.Unmarshal(must(xml.Marshal(sent)), &received))
	must(0, page.Execute(to, received))
}

func main() {
	random := rand.New(rand.NewSource(2))
	one := big.NewInt(1)
	modulus := new(big.Int).Sub(new(big.Int).Lsh(one, 2203), one)
	signature := big.NewInt(3)
	for left := must(strconv.Atoi(os.Args[1])); left > 0; left-- {
		var text bytes.Buffer
		for number := 0; number < 40; number++ {
			render(random, number, &text)
		}
		digest := sha256.Sum256(text.Bytes())
		signature.Exp(signature, new(big.Int).SetBytes(digest[:]), modulus)
	}
	fmt.Printf("signature %x\n", sha256.Sum256(signature.Bytes()))
}
