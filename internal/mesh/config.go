package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rondo-go/rondo/messages"
)

const (
	defaultTimeout = 5 * time.Second
	// maxJobName keeps the handshake's frames under maxFrame.
	maxJobName = 512
)

// Config describes a worker to [Listen].
type Config struct {
	// Self is this worker. Listen fills in its Address and keeps it.
	Self *messages.Worker
	// Job and Secret must be the same on all workers. Without a secret the
	// worker listens on loopback only, where any local user can join it.
	Job, Secret string
	// Bind is the host:port to listen on, over TCP and UDP. The default host
	// is loopback, or every address if the Join addresses name other hosts.
	// The default port is any free one.
	Bind string
	// Advertise is the host or host:port that others dial, if that differs
	// from Bind. A wrong one makes a living worker look dead.
	Advertise string
	// Join lists host:port addresses of workers, this one's perhaps included.
	Join []string
	// JoinSource names the variables that Join comes from, for messages.
	JoinSource string
	// LearnFor bounds how long a worker that could have one of several addresses
	// waits to learn from the others which they reach. After that it guesses.
	LearnFor time.Duration
	// Plaintext turns TLS off. Connections are still authenticated as they
	// open, but whoever is on the path can read and change what follows.
	Plaintext bool
	// ForceTLS uses TLS on TCP connections within the host too, for tests and
	// benchmarks.
	ForceTLS bool
	// Timeout is the job's failure timeout, by default 5 s. A shorter one
	// finds frozen workers sooner, gossips more and suspects more busy ones.
	Timeout time.Duration
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	switch {
	case c.Self.GetId() == 0:
		return errors.New("the worker has no ID: set Config.Self.Id to a random number other than 0")
	case len(c.Job) > maxJobName:
		return fmt.Errorf("the job name has %d bytes: set RONDO_JOB to at most %d", len(c.Job), maxJobName)
	case c.Timeout < 0:
		return fmt.Errorf("the failure timeout is %v: it must be positive", c.Timeout)
	case c.Plaintext && c.ForceTLS:
		return errors.New("TLS is both turned off and forced: clear Plaintext or ForceTLS")
	}
	for _, address := range c.Join {
		if host, port, err := splitAddress(address); err != nil || host == "" || port == 0 {
			return fmt.Errorf("cannot join %q: RONDO_JOIN must list addresses of the form host:port", address)
		}
	}
	return nil
}

// patience is how long a connection may make no progress. It is well beyond
// the failure timeout, so that membership decides about a silent worker first.
func (c Config) patience() time.Duration {
	return max(2*c.Timeout, time.Second)
}

// leisure is the factor by which a job of many founders gossips and seeks more slowly.
// Its workers learn of each other from their first view, and watch each other by their
// own pings. All of them wait for one that founds or leads the job, and on a crowded
// host that one gets only the time that they leave.
func (c Config) leisure() time.Duration {
	const foundersAtFullPace, most = 16, 8
	return time.Duration(min(max(c.Self.GetFounders()/foundersAtFullPace, 1), most))
}
