package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// subject is the server that the ratios are about.
const subject = "slotcast"

// server is a program to measure, with its settings.
type server struct {
	name, about string
	// program is a path, or for a peer a path under $PEERS_DIR.
	program    string
	isPeer     bool
	speaksNATS bool
	args, env  []string
	start      func(context.Context, *deployment) error
	version    string
}

func (o *options) allServers() []*server {
	const redis, valkey = "redis/bin/redis-server", "valkey/bin/valkey-server"
	args, threaded := strings.Fields(o.args), []string{"--io-threads", "2"}
	return []*server{
		{name: subject, about: "the binary given by --slotcast", program: o.binary, args: args, start: startSlotcast},
		{name: "slotcast-1core", about: "the same with GOMAXPROCS=1", program: o.binary, args: args, env: []string{"GOMAXPROCS=1"}, start: startSlotcast},
		{name: "slotcast-broadcast", about: "the same, never routing by interest", program: o.binary, args: append([]string{"--publish-routing", "broadcast"}, args...), start: startSlotcast},
		{name: "baseline", about: "the binary given by --baseline", program: o.baseline, start: startSlotcast},
		{name: "redis", about: "Redis without persistence", program: redis, isPeer: true, start: startRedis},
		{name: "redis-threads", about: "the same with io-threads 2", program: redis, isPeer: true, args: threaded, start: startRedis},
		{name: "valkey", about: "Valkey without persistence", program: valkey, isPeer: true, start: startRedis},
		{name: "valkey-threads", about: "the same with io-threads 2", program: valkey, isPeer: true, args: threaded, start: startRedis},
		{name: "nats", about: "core NATS", program: "bin/nats-server", isPeer: true, speaksNATS: true, start: startNATS},
	}
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)

// locate finds the server's program and asks for its version.
func (s *server) locate() (err error) {
	if s.isPeer {
		s.program, err = findPeer(s.program)
	} else {
		s.program, err = filepath.Abs(s.program)
	}
	if err != nil {
		return err
	}
	output, err := exec.Command(s.program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", s.program, err)
	}
	s.version = string(versionPattern.Find(output))
	return nil
}

func findPeer(path string) (string, error) {
	if dir := os.Getenv("PEERS_DIR"); dir != "" {
		if found, err := exec.LookPath(filepath.Join(dir, path)); err == nil {
			return found, nil
		}
	}
	return exec.LookPath(filepath.Base(path))
}
