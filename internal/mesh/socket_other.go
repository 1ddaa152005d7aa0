//go:build !linux

package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

var errNoLocalLanes = fmt.Errorf("local lanes need Linux, so use TCP: %w", errors.ErrUnsupported)

func listenLocal(uint64) (net.Listener, error) { return nil, errNoLocalLanes }

func dialLocal(context.Context, uint64) (net.Conn, error) { return nil, errNoLocalLanes }

func checkUser(*net.UnixConn, int) error { return errNoLocalLanes }

func limitRetransmission(*net.TCPConn, time.Duration) error { return nil }

func endPromptly(*net.TCPConn, time.Duration) error { return nil }

func defaultInterface() string { return "" }

// laneWatch sees no lanes here, so only remoting shows that a worker lives.
type laneWatch struct{}

func (*laneWatch) watch(*LaneConn)  {}
func (*laneWatch) open(uint64) bool { return false }
func (*laneWatch) close()           {}
