package society

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rove-agents/rove/internal/names"
)

// databaseStem begins the name of the default database, and of the files beside it.
const databaseStem = "society"

// Database returns the URL of the society's PostgreSQL database, password and
// all, or "" if it uses its [DatabaseFile].
func (s *Society) Database() string { return s.resolved.text("database") }

// DatabaseFile returns DATA/SOCIETY/society.db, the default database.
func DatabaseFile(data, society string) string {
	return filepath.Join(data, names.Folder(society), databaseStem+".db")
}

// NodeFolder returns DATA/SOCIETY/NODE, where a node keeps its files. No name can
// lead outside data, or to the database's files.
func NodeFolder(data, society, node string) string {
	folder := names.Folder(node)
	if stem, rest, dotted := strings.Cut(folder, "."); dotted && strings.EqualFold(stem, databaseStem) {
		folder = stem + "%2E" + rest
	}
	return filepath.Join(data, names.Folder(society), folder)
}

// databaseURL splits a URL into its scheme, its user and password, its hosts and
// path, and its query. It matches none in which a password might stray from its part.
var databaseURL = regexp.MustCompile(`^(postgres(?:ql)?://)(?:([^/?#@]*)@)?([^?#@]*)(?:\?([^#@]*))?$`)

// checkDatabase never quotes the text, since any of it may be a password.
func checkDatabase(text string) error {
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		return errors.New("it is not a PostgreSQL URL; write postgres://USER:PASSWORD@HOST/NAME, or leave it out to use SQLite in the data folder")
	}
	u, err := url.Parse(text)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || !databaseURL.MatchString(text) || strings.TrimSpace(text) != text {
		return errors.New("the URL is malformed; write postgres://USER:PASSWORD@HOST:PORT/NAME, and percent-encode any space or @ / ? # % ; inside a part, as in %40 for @")
	}
	return nil
}

func hidePasswords(text string) string {
	masked, _ := maskDatabase(text)
	return masked
}

// maskDatabase hides the passwords of a URL, and reports whether one of them
// was the mask already.
func maskDatabase(text string) (masked string, wasMasked bool) {
	parts := databaseURL.FindStringSubmatch(text)
	if parts == nil {
		return mask, false
	}
	scheme, user, place, query := parts[1], parts[2], parts[3], parts[4]
	if name, password, ok := strings.Cut(user, ":"); ok {
		user, wasMasked = name+":"+mask, password == mask
	}
	if user != "" {
		user += "@"
	}
	if query == "" {
		return scheme + user + place, wasMasked
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if plain, _ := url.QueryUnescape(key); strings.Contains(strings.ToLower(plain), "password") {
			pairs[i], wasMasked = key+"="+mask, wasMasked || value == mask
		}
	}
	return scheme + user + place + "?" + strings.Join(pairs, "&"), wasMasked
}
