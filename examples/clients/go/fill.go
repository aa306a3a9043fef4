// Fill uploads examples/demo/cache.wat and calls it, with grpc-go.
//
//	protoc -I ../../../proto --go_out=. --go-grpc_out=. tenure/v1/vm.proto
//	go mod init fill && go mod tidy
//	TENURE_ADDR=unix:///run/tenure/tenure.sock go run . ../../demo/cache.wat 1000
//
// TENURE_TENANT and TENURE_TOKEN work as they do for vmctl. For TLS, use credentials.NewTLS.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/local"
	"google.golang.org/grpc/metadata"

	tenurev1 "fill/tenure/v1"
)

func withIdentity(ctx context.Context) context.Context {
	if tenant := os.Getenv("TENURE_TENANT"); tenant != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "x-tenant", tenant)
	}
	if token := os.Getenv("TENURE_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	return ctx
}

func fill(vm tenurev1.VmClient, source []byte, count int32) (int32, error) {
	ctx, cancel := context.WithTimeout(withIdentity(context.Background()), 30*time.Second)
	defer cancel()
	if _, err := vm.Compile(ctx, &tenurev1.CompileRequest{Name: "cache", Source: source}); err != nil {
		return 0, err
	}
	reply, err := vm.Execute(ctx, &tenurev1.ExecuteRequest{
		Module:   "cache",
		Function: "fill",
		Args:     []*tenurev1.Value{{Kind: &tenurev1.Value_I32{I32: count}}},
	})
	if err != nil {
		return 0, err
	}
	return reply.Results[0].GetI32(), nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("Usage: fill MODULE COUNT")
	}
	source, err := os.ReadFile(os.Args[1])
	check(err)
	count, err := strconv.ParseInt(os.Args[2], 10, 32)
	check(err)
	address := os.Getenv("TENURE_ADDR")
	if address == "" {
		address = "unix:///run/tenure/tenure.sock"
	}
	connection, err := grpc.Dial(address, grpc.WithTransportCredentials(local.NewCredentials()))
	check(err)
	defer connection.Close()
	stored, err := fill(tenurev1.NewVmClient(connection), source, int32(count))
	check(err)
	fmt.Printf("stored %d entries\n", stored)
}
