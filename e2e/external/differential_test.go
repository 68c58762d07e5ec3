//go:build external

package external

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/resp"
)

var differentialSeeds = flag.Int("seeds", 25, "how many random sessions TestDifferential plays in each mode")

// TestDifferential plays the same random sessions to Redis and to slotcast.
// Every connection must receive the same from both, after every step.
func TestDifferential(t *testing.T) {
	t.Parallel()
	for mode, shards := range map[string]int{"standalone": 0, "cluster": 1} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			redis := startOracle(t, shards > 0)
			node := harness.Start(t, launch.Options{Shards: shards}).Nodes[0]
			for seed := range *differentialSeeds {
				t.Run(strconv.Itoa(seed), func(t *testing.T) {
					newSession(t, redis, node.Addr()).play(rand.New(rand.NewPCG(uint64(seed), uint64(shards))))
				})
			}
		})
	}
}

// Clients route and check commands by what COMMAND says, and ACL rules go by its categories.
func TestCommandTableAgreesWithRedis(t *testing.T) {
	t.Parallel()
	redis, ours := harness.Dial(t, startOracle(t, false)), harness.StartNode(t).Dial()
	for _, name := range ours.Do("COMMAND", "LIST").Items {
		want := redis.Do("COMMAND", "INFO", name.Text).Items[0]
		if want.Null {
			continue // our own
		}
		got := ours.Do("COMMAND", "INFO", name.Text).Items[0]
		parts := map[int]string{1: "arity", 3: "first key", 4: "last key", 5: "key step", 6: "categories"}
		if want.Items[1].Int() == -2 && len(want.Items[9].Items) > 0 || name.Text == "xrange" {
			delete(parts, 6) // a bare family cannot be run, and @stream is empty here
		}
		for i, part := range parts {
			if got, want := sortedItems(got.Items[i]).String(), sortedItems(want.Items[i]).String(); got != want {
				t.Errorf("%s of %s: got %s, Redis has %s", part, name, got, want)
			}
		}
	}
}

// startOracle starts Redis, alone or as a cluster of one, and returns its address.
func startOracle(t *testing.T, cluster bool) string {
	port := harness.FreePort(t)
	cmd := exec.Command(harness.Peer(t, "redis/bin/redis-server"), "--bind", launch.Host, "--port", strconv.Itoa(port), "--save", "")
	cmd.Dir = t.TempDir()
	if cluster {
		cmd.Args = append(cmd.Args, "--cluster-enabled", "yes")
	}
	harness.StartProgram(t, cmd).WaitOutput("Ready to accept connections")
	if cluster {
		conn := harness.Dial(t, launch.Addr(port))
		defer conn.Close()
		conn.Check("CLUSTER ADDSLOTSRANGE 0 16383", "+OK")
		harness.EventuallyEqual(t, "Redis's state", "ok", func() string { return conn.Do("CLUSTER", "INFO").Fields()["cluster_state"] })
	}
	return launch.Addr(port)
}

// twin is a connection to each server, which are sent the same.
type twin struct {
	redis, ours *harness.Conn
	redisID     string
	// Bytes sent to and read from Redis.
	sent, read int
	generator
}

// session keeps both servers in step. A fence command would disturb MULTI and
// CLIENT REPLY, so it watches their byte counters from another connection.
type session struct {
	t                 *testing.T
	twins             []*twin
	redisEye, oursEye *harness.Conn
	oursInput         int // what slotcast's input counter must reach
	history           []string
}

func newSession(t *testing.T, redis, ours string) *session {
	s := &session{t: t, redisEye: harness.Dial(t, redis), oursEye: harness.Dial(t, ours)}
	for _, eye := range []*harness.Conn{s.redisEye, s.oursEye} {
		harness.EventuallyEqual(t, "clients after the last session", "1", func() string {
			return eye.Do("INFO", "clients").Fields()["connected_clients"]
		})
	}
	if left := s.oursEye.Do("INFO", "clients").Fields()["pubsub_clients"]; left != "0" {
		t.Errorf("pubsub_clients is %s after the last session", left)
	}
	for range 4 {
		tw := &twin{redis: harness.Dial(t, redis), ours: harness.Dial(t, ours)}
		tw.redisID = tw.redis.Do("CLIENT", "ID").Text
		tw.ours.Do("CLIENT", "ID")
		tw.sent, tw.read = len(resp.AppendCommand(nil, "CLIENT", "ID")), len(":\r\n"+tw.redisID)
		s.twins = append(s.twins, tw)
	}
	before := s.readOursInput()
	s.oursInput += before
	return s
}

func (s *session) play(random *rand.Rand) {
	for _, tw := range s.twins {
		tw.Rand = random
	}
	for range 150 {
		i := random.IntN(len(s.twins))
		s.step(i, s.twins[i].pipeline())
	}
	for i := range s.twins {
		s.step(i, [][]string{{"RESET"}}) // Redis does not act on a QUIT whose reply is turned off
	}
	for i, tw := range s.twins {
		tw.redis.Send("QUIT")
		tw.ours.Send("QUIT")
		s.compare(i, tw.ours.ExpectClosed(), tw.redis.ExpectClosed())
	}
}

func (s *session) step(sender int, commands [][]string) {
	var data []byte
	for _, command := range commands {
		data = resp.AppendCommand(data, command...)
	}
	s.history = append(s.history, fmt.Sprintf("%d sends %q", sender, commands))
	tw := s.twins[sender]
	tw.redis.SendRaw(string(data))
	tw.ours.SendRaw(string(data))
	tw.sent += len(data)
	s.oursInput += len(data)

	written := s.awaitRedis()
	s.spin("slotcast", func() bool {
		want := s.oursInput
		return s.readOursInput() >= want
	})
	for i, tw := range s.twins {
		want := s.readRedis(tw, written[i]-tw.read)
		got := make([]harness.Reply, len(want))
		for j := range got {
			var err error
			if got[j], err = tw.ours.TryRead(); err != nil {
				got = got[:j]
				break
			}
		}
		s.compare(i, got, want)
	}
}

// readOursInput returns slotcast's input counter, which does not yet include this request.
func (s *session) readOursInput() int {
	request := resp.AppendCommand(nil, "INFO", "stats")
	s.oursEye.SendRaw(string(request))
	counter, _ := strconv.Atoi(s.oursEye.Next().Fields()["total_net_input_bytes"])
	s.oursInput += len(request)
	return counter
}

// awaitRedis waits until Redis has run all that was sent, and returns how much it has written to each twin.
func (s *session) awaitRedis() []int {
	written := make([]int, len(s.twins))
	request := []string{"CLIENT", "LIST", "ID"}
	for _, tw := range s.twins {
		request = append(request, tw.redisID)
	}
	idle := func() bool {
		for i, line := range slices.Collect(strings.Lines(s.redisEye.Do(request...).Text)) {
			fields := clientFields(line)
			written[i], _ = strconv.Atoi(fields["tot-net-out"])
			if fields["tot-net-in"] != strconv.Itoa(s.twins[i].sent) || fields["obl"] != "0" || fields["oll"] != "0" {
				return false
			}
		}
		return true
	}
	s.spin("Redis", idle)
	return written
}

func (s *session) readRedis(tw *twin, size int) []harness.Reply {
	data := make([]byte, size)
	_ = tw.redis.SetReadDeadline(time.Now().Add(harness.Patience))
	if _, err := io.ReadFull(tw.redis, data); err != nil {
		s.t.Fatal(err)
	}
	tw.read += size
	var replies []harness.Reply
	for in := bufio.NewReader(bytes.NewReader(data)); ; {
		if _, err := in.Peek(1); err != nil {
			return replies
		}
		reply, err := harness.ReadReply(in)
		if err != nil {
			s.t.Fatalf("%s\nRedis sent %q: %v", strings.Join(s.history, "\n"), data, err)
		}
		replies = append(replies, reply)
	}
}

func (s *session) compare(i int, ours, redis []harness.Reply) {
	unordered := s.twins[i].leftAll
	if got, want := normalize(ours, unordered), normalize(redis, unordered); !slices.Equal(got, want) {
		s.t.Fatalf("%s\n%d receives\nslotcast %s\nRedis    %s", strings.Join(s.history, "\n"), i, got, want)
	}
}

// spin is harness.Eventually with no pause, which thousands of steps could not afford.
func (s *session) spin(server string, done func() bool) {
	for start := time.Now(); !done(); {
		if time.Since(start) > harness.Patience {
			s.t.Fatalf("%s\n%s did not run the last commands", strings.Join(s.history, "\n"), server)
		}
	}
}
