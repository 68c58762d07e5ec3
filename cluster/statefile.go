package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/slotcast/slotcast/slots"
)

// StateFileName is the file in Options.Dir that keeps a node's id and topology.
const StateFileName = "cluster-state.json"

const stateFileVersion = 1

// savedState is the content of the state file.
type savedState struct {
	Version  int  `json:"version"`
	Self     ID   `json:"self"`
	WasReset bool `json:"was_reset,omitempty"`
	state
	OpenSlots []OpenSlot `json:"open_slots,omitempty"`
}

// A stateFile is held by one process at a time. The lock is on a file beside
// it, since each save replaces the file itself.
type stateFile struct {
	path string
	lock *flock.Flock
}

// openStateFile locks the file and reads it. The state is nil if there is no file yet.
func openStateFile(dir string) (*stateFile, *savedState, error) {
	path, err := filepath.Abs(filepath.Join(dir, StateFileName))
	if err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("cannot make a folder for state file %s: %w", path, err)
	}
	f := &stateFile{path, flock.New(path + ".lock")}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot lock state file %s: %w", path, err)
	case !locked:
		return nil, nil, fmt.Errorf("state file %s is in use by another process: give each node a directory of its own", path)
	}
	saved, err := f.read()
	if err != nil {
		return nil, nil, errors.Join(err, f.close())
	}
	return f, saved, nil
}

func (f *stateFile) read() (*savedState, error) {
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read state file: %w", err)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	var header struct{ Version int }
	if err = json.Unmarshal(content, &header); header.Version > stateFileVersion {
		return nil, fmt.Errorf("state file %s has version %d, and this slotcast reads only up to %d: run a later slotcast", f.path, header.Version, stateFileVersion)
	}
	var saved savedState
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(content))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&saved)
	}
	if err == nil {
		err = saved.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("state file %s is damaged (%w): restore it, or remove it to start as a new node", f.path, err)
	}
	return &saved, nil
}

func (s *savedState) validate() error {
	if s.Version != stateFileVersion {
		return errors.New("it has no version")
	}
	if err := s.state.validate(); err != nil {
		return err
	}
	if self := s.node(s.Self); self == nil || s.removal(self) != nil {
		return errors.New("the node's own record is missing")
	}
	for _, open := range s.OpenSlots {
		if open.Slot >= slots.Count {
			return fmt.Errorf("open slot %d is out of range", open.Slot)
		}
	}
	return nil
}

func (f *stateFile) write(saved *savedState) error {
	content, err := json.MarshalIndent(saved, "", "  ")
	if err == nil {
		err = renameio.WriteFile(f.path, append(content, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(f.path)))
	}
	if err != nil {
		return fmt.Errorf("cannot save state file %s: %w", f.path, err)
	}
	return nil
}

func (f *stateFile) close() error { return f.lock.Close() }
