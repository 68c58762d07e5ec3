package harness

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/slotcast/slotcast/internal/launch"
)

// Result is what a program left behind.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it
}

// Program is a command-line program that runs beside a test.
type Program struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Command returns slotcast with the given arguments, to run in an empty folder.
// The test may set its Stdin or Dir, or add to its Env, before StartProgram.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(launch.Environ(), raceEnv, "TMPDIR="+t.TempDir())
	return cmd
}

// Run runs slotcast with the given arguments to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return StartProgram(t, Command(t, args...)).Wait()
}

// StartProgram starts any program, and kills it when the test ends.
func StartProgram(t testing.TB, cmd *exec.Cmd) *Program {
	t.Helper()
	p := &Program{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Signal(syscall.SIGKILL)
		<-p.exited
		reviewOutput(t, strings.Join(cmd.Args, " "), p.Stdout()+p.Stderr())
	})
	return p
}

// Stdout returns the standard output so far.
func (p *Program) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Program) Stderr() string { return p.stderr.String() }

// Signal sends a signal to the program alone.
func (p *Program) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// WaitOutput waits until the program has printed the text, on either stream.
func (p *Program) WaitOutput(text string) {
	p.t.Helper()
	printed := func() bool { return strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text) }
	Eventually(p.t, "the program prints "+text, func() bool { return printed() || p.ended() })
	if !printed() {
		p.t.Fatalf("the program ended without printing %q", text)
	}
}

func (p *Program) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the program to end.
func (p *Program) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(4 * Patience):
		p.t.Fatalf("%v does not end", p.cmd.Args)
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Status: p.cmd.ProcessState.ExitCode()}
}

// output is a buffer that can be read while a program writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
