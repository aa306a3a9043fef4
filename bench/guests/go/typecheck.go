// A compiler's front end, which spreads its time over thousands of functions:
// generates Go source, then parses, type-checks and formats it.
//
// Usage: typecheck PACKAGES
package main

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"hash/fnv"
	"math/rand"
	"os"
	"strconv"
	"strings"
)

const declarations = `
type Item%[1]d struct { Key string; Weight int; Next *Item%[1]d }
type Sizer%[1]d interface { Size() int }
func (it *Item%[1]d) Size() int { if it == nil { return 0 }; return it.Weight + it.Next.Size() }
func Map%[1]d[A, B any](in []A, f func(A) B) (out []B) { for _, a := range in { out = append(out, f(a)) }; return }
func Total%[1]d(a, b int, items []*Item%[1]d) int {
	seen := map[string]Sizer%[1]d{}
	for _, it := range items { seen[it.Key] = it }
	for _, n := range Map%[1]d(items, (*Item%[1]d).Size) {
		switch { case n > %[2]s: a += n; case len(seen) < b: b = %[3]s; default: continue }
	}
	return a + b
}
`

func expression(random *rand.Rand, depth int) string {
	if depth == 0 {
		return []string{"a", "b", "n", "len(items)", strconv.Itoa(random.Intn(100))}[random.Intn(5)]
	}
	operator := []string{"+", "-", "&", "|", "^"}[random.Intn(5)]
	return "(" + expression(random, depth-1) + operator + expression(random, random.Intn(depth)) + ")"
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	random := rand.New(rand.NewSource(1))
	hash := fnv.New64a()
	for left := must(strconv.Atoi(os.Args[1])); left > 0; left-- {
		var source strings.Builder
		source.WriteString("package generated\n")
		for i := 0; i < 30; i++ {
			fmt.Fprintf(&source, declarations, i, expression(random, 5), expression(random, 5))
		}
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "generated.go", source.String(), 0))
		info := types.Info{Uses: map[*ast.Ident]types.Object{}}
		checked := must(new(types.Config).Check("generated", files, []*ast.File{file}, &info))
		fmt.Fprintln(hash, checked.Scope().Names(), len(info.Uses))
		must(0, format.Node(hash, files, file))
	}
	fmt.Println("checksum", hash.Sum64())
}
