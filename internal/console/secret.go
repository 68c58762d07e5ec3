package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// CreateSecret writes a new cluster-secret to a file that only its owner can
// read. It leaves an existing file alone, so that it can run at every start.
func CreateSecret(path string, out io.Writer) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		_, err = fmt.Fprintln(out, path, "exists, and is unchanged")
		return err
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, rand.Text()+rand.Text())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	_, err = fmt.Fprintln(out, "wrote a new secret to", path)
	return err
}
