// Calls the module `probe` through grpc-go, and prints what came of each call.
//
// Usage: client TOKEN ADDRESS [AUTHORITY.crt]
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	tenure "tenure/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func dial() tenure.VmClient {
	security := grpc.WithInsecure()
	if len(os.Args) > 3 {
		security = grpc.WithTransportCredentials(must(credentials.NewClientTLSFromFile(os.Args[3], "")))
	}
	return tenure.NewVmClient(must(grpc.Dial(os.Args[2], security)))
}

func probe(function string, numbers ...int32) *tenure.ExecuteRequest {
	request := &tenure.ExecuteRequest{Module: "probe", Function: function}
	for _, number := range numbers {
		request.Args = append(request.Args, &tenure.Value{Kind: &tenure.Value_I32{I32: number}})
	}
	return request
}

func converse(ctx context.Context, vm tenure.VmClient) {
	stream := must(vm.ExecuteStream(ctx))
	stream.Send(probe("echo"))
	fmt.Print("stream:")
	for _, word := range []string{"one", "two"} {
		stream.Send(&tenure.ExecuteRequest{Stdin: []byte(word)})
		fmt.Print(" ", string(must(stream.Recv()).Stdout))
	}
	stream.CloseSend()
	must(stream.Recv())
	fmt.Println()
}

func main() {
	vm := dial()
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+os.Args[1])
	fmt.Println("add:", must(vm.Execute(ctx, probe("add", 2, 3))).Results[0].GetI32())

	echo := probe("echo")
	echo.Stdin = bytes.Repeat([]byte("compressible "), 100000)
	fmt.Println("gzip:", bytes.Equal(must(vm.Execute(ctx, echo, grpc.UseCompressor(gzip.Name))).Stdout, echo.Stdin))

	converse(ctx, vm)

	_, err := vm.Execute(ctx, probe("trap"))
	fmt.Println("trap:", status.Code(err), status.Convert(err).Details()[0].(*tenure.Fault).Kind)

	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err = vm.Execute(brief, probe("spin"))
	fmt.Println("deadline:", status.Code(err))

	doomed, cancel := context.WithCancel(ctx)
	time.AfterFunc(200*time.Millisecond, cancel)
	_, err = vm.Execute(doomed, probe("spin"))
	fmt.Println("cancel:", status.Code(err))
}
