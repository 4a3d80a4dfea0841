package sqldb

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Source says where a society's database is.
type Source struct {
	// URL, unless it is empty, names a PostgreSQL database, and File is ignored.
	URL string
	// File is an SQLite database. It is created, with its folder, if it is missing.
	File    string
	Society string
}

func (s Source) dialect() Dialect {
	if s.URL != "" {
		return Postgres
	}
	return SQLite
}

// prefix is what the names of Rove's tables begin with.
func (s Source) prefix() string {
	if s.dialect() == Postgres {
		return `"` + schemaName(s.Society) + `".`
	}
	return sqlitePrefix
}

// String returns the file, or the URL without its password and parameters.
func (s Source) String() string {
	if s.URL == "" {
		return s.File
	}
	public, err := withoutSecrets(s.URL)
	if err != nil {
		return "(a malformed URL)"
	}
	public, _, _ = strings.Cut(public, "?")
	return public
}

// GoString keeps the password out of %#v.
func (s Source) GoString() string {
	return fmt.Sprintf("sqldb.Source{%q, %q}", s.String(), s.Society)
}

// withoutSecrets drops a URL's password, and its parameters from the first that is
// a password. It refuses a URL in which a password could be taken for something
// else, since a driver's errors would then quote it.
func withoutSecrets(url string) (string, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return "", errors.New("the URL must begin with postgres://")
	}
	if login, place, ok := strings.Cut(rest, "@"); ok {
		if strings.ContainsAny(login, "/?#") || strings.Contains(place, "@") {
			return "", errors.New("in a user name, password or parameter, write @ as %40, / as %2F, ? as %3F and # as %23")
		}
		user, _, _ := strings.Cut(login, ":")
		rest = user + "@" + place
	}
	for _, name := range []string{"password=", "sslpassword="} {
		rest, _, _ = strings.Cut(rest, "?"+name)
		rest, _, _ = strings.Cut(rest, "&"+name)
	}
	return scheme + "://" + rest, nil
}

func parseURL(url string) (*pgx.ConnConfig, error) {
	public, err := withoutSecrets(url)
	if err != nil {
		return nil, err
	}
	if config, err := pgx.ParseConfig(url); err == nil {
		return config, nil
	}
	// The driver's error may quote any part of what it was given.
	if _, err := pgx.ParseConfig(public); err != nil {
		return nil, err
	}
	return nil, errors.New("the URL's password, or a parameter after it, is malformed; write % as %25, & as %26 and a space as %20")
}

// schemaName returns the PostgreSQL schema of a society. It needs no escaping,
// and has at most 63 bytes, beyond which PostgreSQL would cut it.
func schemaName(society string) string {
	const longest = 40
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(society))
	if plain == society && len(plain) <= longest {
		return "rove_" + plain
	}
	sum := sha256.Sum256([]byte(society))
	return fmt.Sprintf("rove_%.*s-%x", longest, plain, sum[:8]) // no plain name has a hyphen
}
