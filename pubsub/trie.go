package pubsub

import (
	"bytes"
	"slices"
)

// trie is a node of a radix tree. The zero value is an empty tree.
type trie[V any] struct {
	edge     string // the bytes that lead here from the parent
	initials []byte // the first byte of each child's edge
	children []*trie[V]
	value    V
	used     bool
}

func (t *trie[V]) isEmpty() bool { return !t.used && len(t.children) == 0 }

// forward returns the child whose edge starts name, and the rest of name.
func (t *trie[V]) forward(name []byte) (*trie[V], []byte) {
	if len(name) == 0 {
		return nil, nil
	}
	child := t.child(name[0])
	if child == nil || len(name) < len(child.edge) || string(name[:len(child.edge)]) != child.edge {
		return nil, nil
	}
	return child, name[len(child.edge):]
}

// backward is forward for a name read from its end.
func (t *trie[V]) backward(name []byte) (*trie[V], []byte) {
	if len(name) == 0 {
		return nil, nil
	}
	last := len(name) - 1
	child := t.child(name[last])
	if child == nil || len(name) < len(child.edge) {
		return nil, nil
	}
	for i := range len(child.edge) {
		if child.edge[i] != name[last-i] {
			return nil, nil
		}
	}
	return child, name[:len(name)-len(child.edge)]
}

func (t *trie[V]) child(initial byte) *trie[V] {
	if i := bytes.IndexByte(t.initials, initial); i >= 0 {
		return t.children[i]
	}
	return nil
}

// edit calls change on the value at key, which it makes if need be, and which
// it drops if change reports that it is no longer used.
func (t *trie[V]) edit(key []byte, change func(*V) (used bool)) {
	if len(key) == 0 {
		t.used = change(&t.value)
		return
	}
	i := bytes.IndexByte(t.initials, key[0])
	if i < 0 {
		i = len(t.children)
		t.initials, t.children = append(t.initials, key[0]), append(t.children, &trie[V]{edge: string(key)})
	}
	child := t.children[i]
	shared := 0
	for shared < min(len(key), len(child.edge)) && key[shared] == child.edge[shared] {
		shared++
	}
	if shared < len(child.edge) {
		fork := &trie[V]{edge: child.edge[:shared], initials: []byte{child.edge[shared]}, children: []*trie[V]{child}}
		child.edge = child.edge[shared:]
		child, t.children[i] = fork, fork
	}

	child.edit(key[shared:], change)

	switch {
	case child.isEmpty():
		t.initials, t.children = slices.Delete(t.initials, i, i+1), slices.Delete(t.children, i, i+1)
	case !child.used && len(child.children) == 1:
		only := child.children[0]
		only.edge = child.edge + only.edge
		t.children[i] = only
	}
}
