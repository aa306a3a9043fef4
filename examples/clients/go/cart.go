// Cart uploads examples/demo/cart.wat, and adds an item to a durable cart, with grpc-go.
//
//	protoc -I ../../../proto --go_out=. --go-grpc_out=. tenure/v1/vm.proto
//	go mod init cart && go mod tidy
//	TENURE_ADDR=unix:///run/tenure/tenure.sock go run . ../../demo/cart.wat alice order-1 450
//
// The cart is made on first use. An order counts once however often it is sent, so it is safe to repeat after any
// failure.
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

	tenurev1 "cart/tenure/v1"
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

func add(vm tenurev1.VmClient, source []byte, customer, order string, cents int32) (int32, error) {
	ctx, cancel := context.WithTimeout(withIdentity(context.Background()), 30*time.Second)
	defer cancel()
	if _, err := vm.Compile(ctx, &tenurev1.CompileRequest{Name: "cart", Source: source}); err != nil {
		return 0, err
	}
	reply, err := vm.Execute(ctx, &tenurev1.ExecuteRequest{
		Module:         "cart",
		Instance:       customer,
		IdempotencyKey: order,
		Function:       "add",
		Args:           []*tenurev1.Value{{Kind: &tenurev1.Value_I32{I32: cents}}},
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
	if len(os.Args) != 5 {
		log.Fatal("Usage: cart MODULE CUSTOMER ORDER CENTS")
	}
	source, err := os.ReadFile(os.Args[1])
	check(err)
	cents, err := strconv.ParseInt(os.Args[4], 10, 32)
	check(err)
	address := os.Getenv("TENURE_ADDR")
	if address == "" {
		address = "unix:///run/tenure/tenure.sock"
	}
	connection, err := grpc.Dial(address, grpc.WithTransportCredentials(local.NewCredentials()))
	check(err)
	defer connection.Close()
	total, err := add(tenurev1.NewVmClient(connection), source, os.Args[2], os.Args[3], int32(cents))
	check(err)
	fmt.Printf("%d cents\n", total)
}
