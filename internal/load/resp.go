package load

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/slotcast/slotcast/resp"
)

// RESP is the dialect of slotcast, Redis and Valkey.
type RESP struct {
	User, Password string
	// RESP3 switches protocol with HELLO.
	RESP3 bool
	// Multi wraps each pipeline in MULTI and EXEC.
	Multi bool
}

var (
	subscribeCommands = [...]string{Channel: "SUBSCRIBE", ShardChannel: "SSUBSCRIBE", Pattern: "PSUBSCRIBE"}
	publishCommands   = [...]string{Channel: "PUBLISH", ShardChannel: "SPUBLISH"}
)

// Greeting implements Dialect.
func (r RESP) Greeting() Request {
	var request Request
	if r.User != "" || r.Password != "" {
		request.add("AUTH", cmp.Or(r.User, "default"), r.Password)
	}
	if r.RESP3 {
		request.add("HELLO", "3")
	}
	return request
}

func (r *Request) add(command ...string) {
	r.Bytes = resp.AppendCommand(r.Bytes, command...)
	r.Replies++
}

// Subscribe implements Dialect. One command per name avoids CROSSSLOT.
func (RESP) Subscribe(kind Kind, names []string, _ int) Request {
	var request Request
	for _, name := range names {
		request.add(subscribeCommands[kind], name)
	}
	return request
}

// PublishHead implements Dialect.
func (RESP) PublishHead(kind Kind, name []byte, payloadSize int) (head []byte, nameAt int) {
	head = resp.AppendArray(head, 3)
	head = resp.AppendBulk(head, publishCommands[kind])
	head = resp.AppendBulk(head, name)
	nameAt = len(head) - len(lineEnd) - len(name)
	return fmt.Appendf(head, "$%d\r\n", payloadSize), nameAt
}

// Envelope implements Dialect. Replies are counted in lines: a transaction
// gives OK, a QUEUED for each message, an array header and then the counts.
func (r RESP) Envelope() Envelope {
	if !r.Multi {
		return Envelope{RepliesPerMessage: 1}
	}
	return Envelope{
		Open:               string(resp.AppendCommand(nil, "MULTI")),
		Close:              string(resp.AppendCommand(nil, "EXEC")),
		RepliesPerMessage:  2,
		RepliesPerPipeline: 2,
	}
}

// CountReplies implements Dialect. Only an error has a minus sign in it.
func (RESP) CountReplies(lines []byte) (int, error) {
	if at := bytes.IndexByte(lines, '-'); at >= 0 {
		text, _, _ := bytes.Cut(lines[at+1:], []byte(lineEnd))
		return 0, Refusal(text)
	}
	return bytes.Count(lines, []byte{'\n'}), nil
}

// Refusal is the error for a server's error reply.
func Refusal(text []byte) error { return fmt.Errorf("the server answered %.200q", text) }

// Next implements Dialect. It walks values without recursion, by counting how
// many are still owed.
func (RESP) Next(data []byte) (Frame, error) {
	at, isMessage := 0, false
	for index, owed := 0, 1; owed > 0; index, owed = index+1, owed-1 {
		line, _, found := bytes.Cut(data[min(at, len(data)):], []byte(lineEnd))
		if !found {
			return Frame{}, nil
		}
		at += len(line) + len(lineEnd)
		bodySize, children, err := parseValueLine(line)
		if err != nil {
			return Frame{}, err
		}
		owed += children
		if isMessage && owed == 1 {
			return Frame{Type: Message, Size: at + bodySize, PayloadAt: at}, nil
		}
		if index == 1 && at+bodySize <= len(data) {
			isMessage = bytes.HasSuffix(data[at:at+bodySize], []byte("message\r\n"))
		}
		at += bodySize
	}
	if at > len(data) {
		return Frame{}, nil
	}
	return Frame{Type: Reply, Size: at}, nil
}

// parseValueLine returns how many bytes and how many further values belong to
// the value that starts with this line.
func parseValueLine(line []byte) (bodySize, children int, err error) {
	if len(line) == 0 {
		return 0, 0, notRESP(line)
	}
	switch line[0] {
	case '-':
		return 0, 0, Refusal(line[1:])
	case '+', ':', '_', '#', ',':
		return 0, 0, nil
	}
	count, err := strconv.ParseInt(string(line[1:]), 10, 32)
	if err != nil {
		return 0, 0, notRESP(line)
	}
	if count < 0 {
		return 0, 0, nil // RESP2's null
	}
	switch line[0] {
	case '$', '=':
		return int(count) + len(lineEnd), 0, nil
	case '*', '>', '~':
		return 0, int(count), nil
	case '%':
		return 0, 2 * int(count), nil
	}
	return 0, 0, notRESP(line)
}

func notRESP(line []byte) error { return fmt.Errorf("the server sent %.40q, which is not RESP", line) }
