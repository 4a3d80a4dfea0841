package observe

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/rove-agents/rove/mts"
)

// logFolder keeps a name in the configuration from reaching the node's other files.
const logFolder = "logs"

// logFile is a file of lines that keeps to a size, and one predecessor. It is open
// only while it is written, so it can be moved or removed at any time.
type logFile struct {
	folder       *os.Root
	name, header string
	limit        int64
	logger       *slog.Logger
	failing      bool
}

func openLogFile(env mts.Env, name string, limit mts.Size, header string) (*logFile, error) {
	if env.Folder == "" {
		return nil, errors.New("a file needs a node with a data folder")
	}
	path := filepath.Join(env.Folder, logFolder)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	l := &logFile{folder: folder, name: name, header: header, limit: int64(limit), logger: env.Logger}
	if _, err := l.fill(nil); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return l, nil
}

// write reports whether it could, and warns when it begins to fail.
func (l *logFile) write(lines []string) bool {
	lines, err := l.fill(lines)
	for err == nil && len(lines) > 0 {
		if err = l.folder.Rename(l.name, l.name+".1"); err == nil {
			lines, err = l.fill(lines)
		}
	}
	if err != nil && !l.failing {
		l.logger.Warn("cannot write to the file; lines are dropped until it can be", "error", err)
	}
	l.failing = err != nil
	return err == nil
}

// fill appends the lines that fit, and returns the rest. An empty file takes at least one.
func (l *logFile) fill(lines []string) (rest []string, err error) {
	file, err := l.folder.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var text []byte
	if info.Size() == 0 {
		text = append([]byte(l.header), '\n')
	}
	for first := info.Size() == 0; len(lines) > 0 && (first || info.Size()+int64(len(text)+len(lines[0])) < l.limit); first = false {
		text, lines = append(append(text, lines[0]...), '\n'), lines[1:]
	}
	_, err = file.Write(text)
	return lines, err
}

func (l *logFile) close() { _ = l.folder.Close() } // a folder has nothing to write out
