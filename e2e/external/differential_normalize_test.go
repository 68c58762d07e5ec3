//go:build external

package external

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slotcast/slotcast/e2e/harness"
)

// normalize spells replies without what names the process, or what Redis takes
// from a hash table: the order of PUBSUB CHANNELS, of one message's patterns
// and, if leftAll, of the acknowledgements of an unsubscribe with no arguments.
func normalize(replies []harness.Reply, leftAll bool) []string {
	frames := flatten(nil, replies)
	sortNames(frames, func(a, b harness.Reply) bool {
		return kindOf(a) == "pmessage" && kindOf(b) == "pmessage" && a.Items[3].Text == b.Items[3].Text
	})
	sortNames(frames, func(a, b harness.Reply) bool {
		return leftAll && strings.HasSuffix(kindOf(a), "unsubscribe") && kindOf(a) == kindOf(b)
	})
	spelled := make([]string, len(frames))
	for i, frame := range frames {
		spelled[i] = frame.String()
	}
	return spelled
}

// flatten opens the replies of EXEC, out of which acknowledgements can spill.
func flatten(frames, replies []harness.Reply) []harness.Reply {
	for _, reply := range replies {
		switch kind := kindOf(reply); {
		case kind == "server": // HELLO
			reply.Items[7], reply.Items[13] = harness.Reply{Type: '_'}, harness.Reply{Type: '_'} // id, modules
		case strings.HasPrefix(strings.TrimPrefix(reply.Text, "txt:"), "id="):
			reply.Text = comparableClientInfo(reply.Text)
		case slices.ContainsFunc(reply.Items, func(item harness.Reply) bool { return len(item.Items) > 0 || strings.Contains(item.Text, "id=") }):
			frames = append(frames, harness.Reply{Type: ':', Text: "array of " + strconv.Itoa(len(reply.Items))})
			frames = flatten(frames, reply.Items)
			continue
		case !strings.HasSuffix(kind, "message") && kind != "pong" && listsChannels(reply):
			reply = sortedItems(reply)
		}
		frames = append(frames, reply)
	}
	return frames
}

func kindOf(frame harness.Reply) string {
	if len(frame.Items) < 2 {
		return ""
	}
	return frame.Items[0].Text
}

func listsChannels(reply harness.Reply) bool {
	return !slices.ContainsFunc(reply.Items, func(item harness.Reply) bool { return item.Type != '$' })
}

func sortedItems(reply harness.Reply) harness.Reply {
	reply.Items = slices.SortedFunc(slices.Values(reply.Items), byText)
	return reply
}

func byText(a, b harness.Reply) int { return cmp.Compare(a.Text, b.Text) }

// sortNames sorts the second elements within each run of frames that belong together.
func sortNames(frames []harness.Reply, together func(a, b harness.Reply) bool) {
	for i := range frames {
		for j := i; j > 0 && together(frames[j-1], frames[j]) && byText(frames[j-1].Items[1], frames[j].Items[1]) > 0; j-- {
			frames[j-1].Items[1], frames[j].Items[1] = frames[j].Items[1], frames[j-1].Items[1]
		}
	}
}

func clientFields(line string) map[string]string {
	fields := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	return fields
}

func comparableClientInfo(line string) string {
	var kept []string
	fields := clientFields(line)
	for name := range strings.FieldsSeq("name flags db sub psub ssub multi cmd user redir resp lib-name lib-ver") {
		kept = append(kept, name+"="+fields[name])
	}
	return strings.Join(kept, ",")
}
