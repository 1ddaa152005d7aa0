package rondo

import (
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo/topology"
)

// Option sets up a worker. One that names a variable overrides that variable
// of the environment. A bad value is an error from [Run] or [Join].
type Option func(*options)

type options struct {
	variables   map[string]string
	replicas    int
	minReplicas int
	logger      *slog.Logger
	registry    prometheus.Registerer

	leaveOnCancel bool
}

func collectOptions(opts []Option) options {
	o := options{variables: map[string]string{}, replicas: 1}
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	return o
}

func variable(name, value string) Option {
	return func(o *options) { o.variables[name] = value }
}

// WithReplicas runs n replicas in this worker, from 1 (the default) to 1,024.
func WithReplicas(n int) Option { return func(o *options) { o.replicas = n } }

// WithMinReplicas makes calls on the world group fail with [ErrResized], and
// [Sync] wait for joiners, while the job has fewer than n replicas.
func WithMinReplicas(n int) Option { return func(o *options) { o.minReplicas = n } }

// WithLeaveOnCancel makes the end of the context given to [Run] or [Join] a clean
// exit of this worker, as for a SIGTERM under [os/signal.NotifyContext]. The others
// redo its open calls without it, and see no loss. Without this option a cancelled
// call fails on every member.
//
// Here those calls, and all later ones, return once the worker has left, with an
// error that matches both the context's and [ErrClosed]. Such a call has none of this
// worker's input in it. Run returns nil if its function returns that error, or the
// context's, so check the context to tell a finished run from a cancelled one.
func WithLeaveOnCancel() Option { return func(o *options) { o.leaveOnCancel = true } }

// WithLogger sends the worker's log to l rather than [slog.Default]. It is
// quiet above the debug level while all is well. Records reach l through a
// bounded queue, so a handler that blocks loses records and holds up nothing else.
func WithLogger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }

// WithRank makes this worker one of the founders, the workers that the job
// starts with. rank runs from 0 to workers-1 (RONDO_RANK, RONDO_WORKERS). It
// counts workers, whereas [Group.Rank] counts replicas.
func WithRank(rank, workers int) Option {
	return func(o *options) {
		o.variables["RONDO_RANK"], o.variables["RONDO_WORKERS"] = strconv.Itoa(rank), strconv.Itoa(workers)
	}
}

// WithExpectedWorkers lets workers that nothing has given a rank form a job of n
// (RONDO_EXPECTED_WORKERS). Such workers are called peers, and can all have the same
// settings, [WithJoin] among them. If the job is running, a peer joins it. Otherwise
// the first n peers that find each other start it.
func WithExpectedWorkers(n int) Option { return variable("RONDO_EXPECTED_WORKERS", strconv.Itoa(n)) }

// WithAppVersion names the version of the program, in up to 64 bytes and in any case
// (RONDO_APP_VERSION). All workers of a job have the same, or all have none. A joiner that
// differs is turned away with an error, and the job does not notice. Change it when the
// program's calls or its [State] change, so that old and new workers cannot be mixed.
func WithAppVersion(v string) Option { return variable("RONDO_APP_VERSION", v) }

// WithJoin gives the host:port of other workers, of which any one that answers
// is enough (RONDO_JOIN). Without a rank, it makes this worker a joiner.
func WithJoin(addresses ...string) Option {
	return variable("RONDO_JOIN", strings.Join(addresses, ","))
}

// WithBind gives the host:port on which this worker listens, over TCP and UDP
// (RONDO_BIND). The default is a free port on the address that routes to its peers.
func WithBind(address string) Option { return variable("RONDO_BIND", address) }

// WithAdvertise gives the host:port that others dial, if that differs from the
// one this worker listens on (RONDO_ADVERTISE).
func WithAdvertise(address string) Option { return variable("RONDO_ADVERTISE", address) }

// WithJob names the job (RONDO_JOB). Workers of different jobs refuse each other.
func WithJob(name string) Option { return variable("RONDO_JOB", name) }

// WithSecret gives the job's shared secret (RONDO_SECRET), without which a
// worker listens on loopback only.
func WithSecret(secret string) Option { return variable("RONDO_SECRET", secret) }

// WithPlaintext turns off TLS between hosts (RONDO_PLAINTEXT). That is faster,
// and lets whoever is on the path read and change the job's data.
func WithPlaintext() Option { return variable("RONDO_PLAINTEXT", "true") }

// WithTransport chooses how data travels between workers: "auto", "remoting",
// "tcp" or "shm" (RONDO_TRANSPORT). Auto is the fastest that works on each link.
func WithTransport(name string) Option { return variable("RONDO_TRANSPORT", name) }

// WithAlgorithm chooses the algorithm of every call that it applies to
// (RONDO_ALGORITHM). The default, [topology.Auto], chooses for each call.
func WithAlgorithm(a topology.Algorithm) Option { return variable("RONDO_ALGORITHM", a.String()) }

// WithChunkSize sets the size of messages, from 64 bytes to 512 KiB
// (RONDO_CHUNK_SIZE). Smaller ones stay in cache and fill a pipeline sooner;
// larger ones cost less to send. The default is 256 KiB for a group that shares
// memory on one host, and 512 KiB for any other. It changes how floats round.
func WithChunkSize(bytes int) Option { return variable("RONDO_CHUNK_SIZE", strconv.Itoa(bytes)) }

// WithZone says where this worker is (RONDO_ZONE), so that [topology.Auto] sends
// as little as it can between zones, in as few steps. Workers with the same name,
// in any case, are in one zone, and so are those with none. The name "per-host"
// makes this worker's host a zone of its own, for a job whose hosts are all far
// apart. Zones change how floats round.
func WithZone(name string) Option { return variable("RONDO_ZONE", name) }

// WithWindow caps the memory that goes into filling long links, from 1 MiB to 1 GiB
// and by default 128 MiB (RONDO_WINDOW). Beyond what a local network needs, a
// replica's calls together keep at most so many bytes under way, and a single call
// half as many. Allow 8 times a link's rate times its round trip. A link gets at
// most one TCP stream for each 4 MiB. It changes no bit of a result.
func WithWindow(bytes int) Option { return variable("RONDO_WINDOW", strconv.Itoa(bytes)) }

// WithFailureTimeout sets how long a worker may be silent before the others go
// on without it, by default 5 s (RONDO_FAILURE_TIMEOUT). A shorter time gets
// past a frozen worker sooner, and may evict one that is merely starved.
// Crashes are found at once whatever it is.
func WithFailureTimeout(d time.Duration) Option { return variable("RONDO_FAILURE_TIMEOUT", d.String()) }

// WithStartTimeout sets how long a worker waits for the other founders, or for
// a job to join, by default 2 min (RONDO_START_TIMEOUT).
func WithStartTimeout(d time.Duration) Option { return variable("RONDO_START_TIMEOUT", d.String()) }

// WithStallWarning sets how long a call waits before the log says for whom, by
// default 10 s (RONDO_STALL_WARNING). The warning repeats as that time doubles.
func WithStallWarning(d time.Duration) Option { return variable("RONDO_STALL_WARNING", d.String()) }

// WithStragglerTimeout evicts the members of a group that have not begun a call,
// once more than half of the group has waited in it for d (RONDO_STRAGGLER_TIMEOUT).
// Choose a d well above the longest that one member may work while the others wait.
// A member that is itself kept waiting in some call is given 2d.
// By default, or with 0, a slow member is waited for however long it takes.
func WithStragglerTimeout(d time.Duration) Option {
	return variable("RONDO_STRAGGLER_TIMEOUT", d.String())
}

// WithMajority makes the job stop rather than go on with a minority of its
// workers, even if the others are proven dead (RONDO_MAJORITY). Use it where a
// firewall may reject connections, since that looks like a death once none is open.
func WithMajority() Option { return variable("RONDO_MAJORITY", "true") }
