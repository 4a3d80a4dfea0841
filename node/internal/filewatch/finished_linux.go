package filewatch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// holdOffWriters reports false if f is open for writing. Otherwise it makes writers
// wait until f is closed, where the file system and the file's owner allow that.
func holdOffWriters(f *os.File) bool {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if !errors.Is(err, unix.EAGAIN) {
		return true
	}
	// These say the same of any file that the server has not delegated.
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return true
	}
	return false
}
