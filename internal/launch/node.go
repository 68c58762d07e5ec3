package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// LifelineFlag makes `slotcast serve` stop when its standard input ends, which
// is how a node learns of its parent's death on any system.
const LifelineFlag = "stop-with-stdin"

// Node is a `slotcast serve` that can be started more than once. Its fields
// may be changed between runs.
type Node struct {
	*Process // the latest run

	Binary   string
	Port     int
	Dir      string
	Args     []string // settings other than --port and --dir
	Env      []string // added to Environ
	Password string   // the readiness checks log in with it
}

// Addr returns the address for clients.
func (n *Node) Addr() string { return Addr(n.Port) }

// BusPort returns the default bus port.
func (n *Node) BusPort() int { return n.Port + BusOffset }

// LogPath returns the file that holds the output of all the node's runs.
func (n *Node) LogPath() string { return filepath.Join(n.Dir, "node.log") }

// CommandLine returns the program and arguments that start this node by hand.
func (n *Node) CommandLine() []string {
	return append([]string{n.Binary, "serve", "--port", strconv.Itoa(n.Port), "--dir", n.Dir}, n.Args...)
}

// Start runs the node, without waiting for it to listen.
func (n *Node) Start() error {
	if err := os.MkdirAll(n.Dir, 0o700); err != nil {
		return err
	}
	cmd := exec.Command(n.Binary, slices.Insert(n.CommandLine()[1:], 1, "--"+LifelineFlag)...)
	cmd.Env = append(Environ(), n.Env...)
	process, err := StartProcess(cmd, n.LogPath())
	if err != nil {
		return err
	}
	n.Process = process
	return nil
}

// Environ returns this process's environment without slotcast's own variables,
// which would otherwise become settings of every child.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SLOTCAST_")
	})
}

// exitError explains an early exit by the node's last words.
func (n *Node) exitError() error {
	log, _ := os.ReadFile(n.LogPath())
	text := strings.TrimSpace(string(log))
	lastLine := strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "slotcast: ")
	return fmt.Errorf("the node on port %d ended (%s): %s", n.Port, n.cmd.ProcessState, lastLine)
}
