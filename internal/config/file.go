package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/textfile"
)

// directive is one setting on one line of a config file.
type directive struct {
	file  string
	line  int    // from 1
	name  string // lower case
	words []string
}

func (d directive) origin() string { return fmt.Sprintf("%s:%d", d.file, d.line) }

// parseFile splits text in redis.conf syntax into directives.
func parseFile(file string, text []byte) ([]directive, error) {
	if slices.Contains(text, 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text", file)
	}
	var directives []directive
	for i, line := range textfile.Lines(text) {
		d := directive{file: file, line: i + 1}
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			continue
		}
		words, err := splitWords(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.origin(), err)
		}
		if len(words) > 0 {
			d.name, d.words = strings.ToLower(words[0]), words[1:]
			directives = append(directives, d)
		}
	}
	return directives, nil
}

// readFile returns the directives of a file, with those of the files that it
// includes in their place. includers are the files being read around it.
func readFile(file string, includers ...string) ([]directive, error) {
	if slices.Contains(includers, file) {
		return nil, fmt.Errorf("%s includes itself", file)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	own, err := parseFile(file, text)
	if err != nil {
		return nil, err
	}
	var all []directive
	for _, d := range own {
		if d.name != "include" {
			all = append(all, d)
			continue
		}
		included, err := readIncluded(d, append(includers, file))
		if err != nil {
			return nil, fmt.Errorf("%s: include: %w", d.origin(), err)
		}
		all = append(all, included...)
	}
	return all, nil
}

func readIncluded(include directive, includers []string) (all []directive, err error) {
	var pattern string
	if err := path(&pattern).set(include.words); err != nil {
		return nil, err
	}
	files := []string{resolve(filepath.Dir(include.file), pattern)}
	// As in Redis, a wildcard may match nothing, but a plain name must exist.
	if strings.ContainsAny(pattern, "*?[") {
		if files, err = filepath.Glob(files[0]); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		directives, err := readFile(file, includers...)
		if err != nil {
			return nil, err
		}
		all = append(all, directives...)
	}
	return all, nil
}

// resolve returns name, taken from the folder base if it is relative.
func resolve(base, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(base, name)
}
