package redlockotel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlockotel"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

func Example() {
	nodes, err := redlocktest.Start(3)
	if err != nil {
		log.Fatal(err)
	}

	// A program that has set up the global providers calls redlockotel.New() with no options.
	spans := tracetest.NewInMemoryExporter()
	observer, err := redlockotel.New(redlockotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))))
	if err != nil {
		log.Fatal(err)
	}
	locker, err := redlock.Dial(nodes.Addrs(), redlock.WithObserver(observer))
	if err != nil {
		log.Fatal(err)
	}
	if err := locker.Do(context.Background(), "stock:42", func(context.Context) error { return nil }); err != nil {
		log.Fatal(err)
	}
	locker.Close()
	nodes.Close()

	for _, span := range spans.GetSpans() {
		fmt.Print(span.Name)
		for _, attribute := range span.Attributes {
			fmt.Print(" ", attribute.Value.AsString())
		}
		fmt.Println()
	}
	// Output:
	// redlock.acquire exclusive acquired stock:42
	// redlock.hold exclusive released stock:42
}
