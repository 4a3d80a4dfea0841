package keyring

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rove-agents/rove/internal/atomicfile"
)

const (
	fileName    = "secrets.json"
	fileVersion = 1
	filePurpose = "stored secrets"
	// maxRetired is how many replaced secrets a node goes on recognising.
	maxRetired = 64
)

// record is the content of the file.
type record struct {
	Version int `json:"version"`
	// Sealed has the ring's secrets, once under each secret that may open it.
	Sealed [][]byte `json:"sealed"`
	// Retired has the fingerprints of those that rotations dropped.
	Retired []string `json:"retired"`
}

// File keeps what rotations have made of a node's configured secrets, so that it
// can start again before anyone has changed its configuration. There is no file
// until the first rotation.
type File struct {
	path                string
	exists              bool
	configured, secrets []string
	retired             []string
}

// Open reads the file in a node's folder, if there is one. It fails if the node
// would use a secret that was replaced by one that it cannot recover. With no
// folder nothing is stored.
func Open(folder string, configured []string) (*File, error) {
	f := &File{configured: configured, secrets: configured}
	if folder == "" || len(configured) == 0 {
		return f, nil
	}
	f.path = filepath.Join(folder, fileName)
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	var r record
	switch err := json.Unmarshal(text, &r); {
	case r.Version > fileVersion:
		return nil, fmt.Errorf("%s has version %d, and this build reads up to %d", f.path, r.Version, fileVersion)
	case err != nil || r.Version < 1:
		return nil, fmt.Errorf("%s is damaged; delete it, and start the node with the society's present secret", f.path)
	}
	f.exists, f.retired = true, r.Retired
	// A secret that the file has not met is the operator's own doing, and stands.
	if !slices.ContainsFunc(configured, func(secret string) bool { return r.open(secret) == nil }) {
		f.secrets = r.open(configured[0])
	} else if slices.Contains(r.Retired, fingerprint(configured[0])) {
		return nil, fmt.Errorf("a rotation has replaced the secret that it was given; give it the new one first, or delete %s if the society has gone back to the old", f.path)
	}
	return f, nil
}

// Secrets returns those to run with.
func (f *File) Secrets() []string { return f.secrets }

// Reseal lets only the secrets that are configured now, or in use, open the file.
func (f *File) Reseal() error {
	if !f.exists {
		return nil
	}
	return f.Save(f.secrets)
}

// Save stores the secrets to run with. Those that it leaves out are retired.
func (f *File) Save(secrets []string) error {
	r := record{Version: fileVersion, Retired: slices.Clone(f.retired)}
	for _, old := range f.secrets {
		r.Retired = append(r.Retired, fingerprint(old))
	}
	var list [][]byte // a secret need not be UTF-8
	for _, secret := range secrets {
		list = append(list, []byte(secret))
		kept := fingerprint(secret)
		r.Retired = slices.DeleteFunc(r.Retired, func(retired string) bool { return retired == kept })
	}
	r.Retired = r.Retired[max(0, len(r.Retired)-maxRetired):]
	// Once the configuration has caught up, a copy would only override its next change.
	if !slices.Equal(secrets, f.configured) {
		plain := must(json.Marshal(list))
		for _, opener := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.configured, secrets)))) {
			r.Sealed = append(r.Sealed, Cipher(opener, filePurpose).Seal(nil, nil, plain, nil))
		}
	}
	if f.path != "" {
		if err := atomicfile.Write(f.path, must(json.Marshal(r)), 0o600); err != nil {
			return err
		}
	}
	f.exists, f.secrets, f.retired = true, secrets, r.Retired
	return nil
}

// open returns the stored secrets, or nil if this one does not open them.
func (r record) open(secret string) (secrets []string) {
	key := Cipher(secret, filePurpose)
	for _, sealed := range r.Sealed {
		var list [][]byte
		if plain, err := key.Open(nil, nil, sealed, nil); err == nil && json.Unmarshal(plain, &list) == nil {
			for _, s := range list {
				secrets = append(secrets, string(s))
			}
			break
		}
	}
	return secrets
}

func fingerprint(secret string) string { return hex.EncodeToString(Derive(secret, "fingerprint")[:16]) }
