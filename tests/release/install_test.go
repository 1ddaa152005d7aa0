package release_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var python = flag.String("python", "", "the `directory` of a Python environment with PyTorch, pip, build and hatchling, to test the package's installation")

// nobody is the user and the group that the tests install as, if they are run by root.
const nobody = "65534"

// A user has an empty home, a clone of the checkout's last commit, and no network. The only modules that it can fetch are
// those that this machine has fetched before.
type user struct {
	home string
	// shell comes before a script, and runs it as the user, with none of the test's environment.
	shell []string
}

func newUser(t *testing.T) *user {
	root := checkout(t)
	// The directories of t.TempDir are closed to other users.
	top, err := os.MkdirTemp("", "rondo-install-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(top)) })
	check(t, os.Chmod(top, 0o755))
	u := &user{home: filepath.Join(top, "home")}
	// It must not be shallow: pip asks for a partial clone, and from a shallow source git then starts fetches without end.
	if run(t, root, "git", "rev-parse", "--is-shallow-repository") != "false" {
		t.Fatal("the checkout is shallow: run git fetch --unshallow")
	}
	run(t, top, "git", "clone", "--quiet", "--no-local", "--single-branch", root, filepath.Join(u.home, "rondo"))
	share(t, filepath.Join(run(t, root, "go", "env", "GOMODCACHE"), "cache/download"), filepath.Join(top, "modules"))
	if *python != "" {
		share(t, *python, filepath.Join(top, "python"))
	}
	if os.Getuid() == 0 {
		run(t, top, "chown", "-R", nobody+":"+nobody, u.home)
		u.shell = []string{"setpriv", "--reuid", nobody, "--regid", nobody, "--clear-groups"}
	}
	u.shell = append(u.shell, "env", "-i", "HOME="+u.home, "TMPDIR="+u.home,
		fmt.Sprintf("PATH=%s/go/bin:%s/bin:/usr/bin:/bin", u.home, run(t, root, "go", "env", "GOROOT")),
		"GOPROXY=file://"+filepath.Join(top, "modules"), "GOSUMDB=off", "GOFLAGS=-modcacherw", "PIP_NO_INDEX=1", "sh", "-ec")
	return u
}

// share puts a directory where another user can read it, by hard links where the file system allows.
func share(t *testing.T, from, to string) {
	if exec.CommandContext(t.Context(), "cp", "-al", from, to).Run() != nil {
		check(t, os.RemoveAll(to))
		run(t, "", "cp", "-a", from, to)
	}
}

func (u *user) run(t *testing.T, script string) string {
	t.Helper()
	return run(t, u.home, append(slices.Clone(u.shell), `test "$(id -u)" != 0`+"\n"+script)...)
}

// The subtests share a user, so that the dependencies are compiled once.
func TestItInstallsOutsideTheCheckoutAndNotAsRoot(t *testing.T) {
	u := newUser(t)
	t.Run("Go", u.installGo)
	t.Run("Python from a wheel", func(t *testing.T) {
		u.installPython(t, "wheel", `wheel/bin/python -m build --wheel --no-isolation --outdir wheels rondo`, `wheels/*.whl`)
	})
	t.Run("Python from a git URL", func(t *testing.T) { u.installPython(t, "url", "", `"git+file://$HOME/rondo"`) })
}

// installGo follows the manual's recipe, and runs the training example as a module of the user's own.
func (u *user) installGo(t *testing.T) {
	u.run(t, `
		mkdir -p app/mnist
		cd app
		cp ../rondo/examples/train/*.go .
		cp ../rondo/examples/internal/mnist/mnist.go mnist
		cp -r ../rondo/examples/internal/storm .
		sed -i 's|github.com/rondo-go/rondo/examples/internal|example.com/app|' *.go
		go mod init example.com/app

		export GOPRIVATE=github.com/rondo-go/rondo GIT_CONFIG_COUNT=1
		export GIT_CONFIG_KEY_0="url.file://$HOME/rondo.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/rondo-go/rondo
		go get github.com/rondo-go/rondo@latest
		go install github.com/rondo-go/rondo/cmd/rondo@latest

		go get . # The example also uses gonum.`)
	want := findAll(t, weights, u.run(t, `cd app; go run . --pace 0`))
	output := u.run(t, `cd app; rondo run -n 4 --kill 0@1s .`)
	findAll(t, `lost worker 0`, output)
	if got := findAll(t, weights, output); !slices.Equal(got, want) {
		t.Errorf("one worker gives %q, and four with a kill give %q", want, got)
	}
}

// ddpScript trains until a rank has died, and then for ten steps more.
const ddpScript = `
import time
import torch
import torch.distributed as dist
import rondo.torch

dist.init_process_group("rondo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
left = 10
while left:
    optimizer.zero_grad()
    model(torch.randn(8, 4)).square().mean().backward()
    optimizer.step()
    left -= len(rondo.torch.alive()) < 4
    time.sleep(0.01)
print("ended:", rondo.__file__, rondo.torch.alive(), model.module.weight.tolist())
`

// installPython makes an environment on top of the one that has PyTorch, installs the package there, and trains with it.
func (u *user) installPython(t *testing.T, env, prepare, source string) {
	if *python == "" {
		t.Skip("it needs -python")
	}
	check(t, os.WriteFile(filepath.Join(u.home, "ddp.py"), []byte(ddpScript), 0o644))
	u.run(t, fmt.Sprintf(`
		../python/bin/python -m venv --system-site-packages --without-pip %[1]s
		%[2]s
		%[1]s/bin/python -m pip install --no-deps --no-build-isolation --ignore-installed %[3]s`, env, prepare, source))
	output := u.run(t, fmt.Sprintf(`%[1]s/bin/rondo run -n 4 --kill 0@5s %[1]s/bin/python ddp.py`, env))
	ends := findAll(t, `ended: .*`, output)
	if len(ends) != 3 || ends[0] != ends[2] || !strings.Contains(ends[0], filepath.Join(u.home, env)) || !strings.Contains(ends[0], "[1, 2, 3]") {
		t.Errorf("three ranks should end with the same weights, and with the package in %s:\n%s", env, output)
	}
}
