// Service keeps named counters in a job of identical peers, and serves them over HTTP.
// The counts stay exact while any or all of the peers are restarted.
//
// Every peer has the same settings but for its ports:
//
//	go build ./examples/service
//	export RONDO_EXPECTED_WORKERS=3 RONDO_JOIN=127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003
//	for i in 1 2 3; do RONDO_BIND=127.0.0.1:700$i ./service -http 127.0.0.1:800$i & done
//
//	curl -X POST 127.0.0.1:8001/counters/visits   # adds one, and prints the count
//	curl 127.0.0.1:8002/counters/visits           # prints it
//	curl 127.0.0.1:8003/ready                     # 200 once the peer has the counters
//
// The answer 503 means that the request was not counted, and can go to another peer.
// After SIGTERM a peer serves on until another, which stays, has the counters.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo-go/rondo"
)

// protocol changes whenever the calls or the state do, so that peers of two kinds never meet.
const protocol = "counters-1"

func main() {
	address := flag.String("http", "127.0.0.1:8000", "serve on this `host:port`")
	grace := flag.Duration("grace", 25*time.Second, "how long to wait for a successor after SIGTERM")
	flag.Parse()
	if err := run(*address, *grace); err != nil {
		log.Fatal(err)
	}
}

func run(address string, grace time.Duration) error {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	worker, err := rondo.Join(terminated, rondo.WithAppVersion(protocol))
	if err != nil {
		return err
	}
	s := newService(worker.Groups()[0])
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }() // It returns only at the shutdown below.
	fmt.Println("serving on", listener.Addr())

	defer context.AfterFunc(terminated, func() {
		stop() // A second signal ends the process at once.
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		fmt.Println("handing over")
		if err := s.group.HandOver(ctx); err != nil {
			s.group.Fail(err)
		}
	})()
	// The rounds outlive the signal, since only they can hand over.
	err = s.run(context.Background())
	if errors.Is(err, rondo.ErrClosed) && terminated.Err() != nil {
		err = nil
	}
	lastAnswers, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	shutdown := server.Shutdown(lastAnswers)
	if closed := worker.Close(); err == nil {
		err = closed
	}
	return errors.Join(err, shutdown)
}
