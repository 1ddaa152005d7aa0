package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo-go/rondo/internal/child"
)

// startFounders reserves every port first, since each founder is told them all.
func (j *job) startFounders() error {
	if err := os.WriteFile(j.secretPath(), []byte(j.secret), 0o600); err != nil {
		return err
	}
	var err error
	if j.master, err = child.ReservePort(); err != nil {
		return err
	}
	founders := make([]*worker, j.plan.Workers)
	for i := range founders {
		if founders[i], err = j.newWorker(); err != nil {
			return err
		}
	}
	join := addresses(founders)
	for _, w := range founders {
		err := j.start(w, "RONDO_JOIN="+join, "RONDO_RANK="+strconv.Itoa(w.number), "RONDO_WORKERS="+strconv.Itoa(len(founders)))
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) replace(dead *worker) error {
	w, err := j.newWorker()
	if err != nil {
		return err
	}
	// A long run of replacements must not use up the ports. This one goes only
	// now, so that the replacement's differs.
	defer dead.port.Close()
	w.rank = dead.rank
	j.out.notef("worker %d replaces worker %d", w.number, dead.number)
	return j.start(w, "RONDO_JOIN="+addresses(j.living))
}

func (j *job) newWorker() (*worker, error) {
	p, err := child.ReservePort()
	if err != nil {
		return nil, err
	}
	number := len(j.ports)
	j.ports = append(j.ports, p)
	return &worker{number: number, rank: number, founder: number < j.plan.Workers, port: p}, nil
}

func (j *job) start(w *worker, env ...string) error {
	cmd := exec.Command(j.program, j.plan.Command[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), placesWorker)
	cmd.Env = slices.Concat(inherited, j.torchVariables(w.rank), j.plan.Env, env, []string{"RONDO_JOB=" + j.name, "RONDO_SECRET=" + j.secret})
	if err := w.start(cmd, filepath.Join(j.dir, strconv.Itoa(w.number))); err != nil {
		return fmt.Errorf("starting worker %d: %w", w.number, err)
	}
	j.living = append(j.living, w)
	go w.watch(j.out, j.placed, j.exited)
	return nil
}

// placesWorker reports whether a setting would put a worker in an outer job.
func placesWorker(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return name == "RONDO_RANK" || name == "RONDO_WORKERS" || name == "RONDO_ADVERTISE"
}

func addresses(workers []*worker) string {
	list := make([]string, len(workers))
	for i, w := range workers {
		list[i] = w.port.Addr.String()
	}
	return strings.Join(list, ",")
}

func (j *job) secretPath() string { return filepath.Join(j.dir, "secret") }
