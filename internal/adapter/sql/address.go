package sql

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// An address is a database's URL, taken apart. No error about one quotes it, as it may hold a password.
type address struct {
	*dialect
	url.URL
	// file is SQLite's, resolved.
	file string
	// shown says which database it is, and nothing else.
	shown   string
	secrets []string
}

var (
	schemes = map[string]*dialect{
		"postgres": postgres, "postgresql": postgres, "mysql": mySQL, "mariadb": mySQL, "sqlserver": sqlServer, "mssql": sqlServer,
		"oracle": oracle, "sqlite": sqlite, "sqlite3": sqlite, "file": sqlite,
	}
	sqliteFile = lazy.Regexp(`(?i)^[^=@;]*\.(db|db3|sqlite|sqlite3)$`)
)

var (
	// urlPrefix is a scheme as JDBC or SQLAlchemy spell it.
	urlPrefix = lazy.Regexp(`(?i)^(?:jdbc:)?(\w+)(?:\+\w+)?:`)
	// goMySQL is user:password@tcp(host)/database, in which nothing is percent-encoded before the host.
	goMySQL = lazy.Regexp(`^(?:mysql://|mariadb://)?(?:([^:]*)(?::(.*))?@)?tcp\(([^()]*)\)(/.*)$`)
	// keyword is one of PostgreSQL's host=... dbname=...
	keyword  = lazy.Regexp(`^([a-z_]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s';]+))(?:\s+|$)`)
	escaping = lazy.Regexp(`\\(.)`)
)

// asURL respells the other usual ways to name a database.
func asURL(text string) string {
	text = strings.TrimSpace(text)
	if m := goMySQL().FindStringSubmatch(text); m != nil {
		return "mysql://" + url.UserPassword(m[1], m[2]).String() + "@" + m[3] + m[4]
	}
	rest, options := text, url.Values{}
	for m := keyword().FindStringSubmatch(rest); m != nil; m = keyword().FindStringSubmatch(rest) {
		options.Set(m[1], escaping().ReplaceAllString(m[2]+m[3], "$1"))
		rest = rest[len(m[0]):]
	}
	if rest == "" && len(options) > 0 {
		return "postgres://?" + strings.ReplaceAll(options.Encode(), "+", "%20")
	}
	return urlPrefix().ReplaceAllString(text, "$1:")
}

func parseAddress(text, password string, resolve func(path string) string) (*address, error) {
	text = asURL(text)
	scheme, rest, _ := strings.Cut(text, ":")
	a := &address{dialect: schemes[strings.ToLower(scheme)]}
	if a.dialect == nil && sqliteFile().MatchString(text) && !strings.Contains(text, "://") {
		a.dialect, rest = sqlite, text
	}
	if a.dialect == sqlite {
		a.Path, a.RawQuery, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "?")
		a.file, a.shown = resolve(a.Path), "sqlite:"+a.Path
		return a, nil
	}
	rest, hasHost := strings.CutPrefix(rest, "//")
	if a.dialect == nil || !hasHost {
		return nil, errors.New("expected a URL such as postgres://user:password@host/database, with the scheme postgres, mysql, sqlserver or oracle, or sqlite:PATH")
	}
	u, err := url.Parse(text)
	// Such a character in a password ends the host early, and the rest would be shown as a path.
	if end := strings.IndexAny(rest, "/?#"); err != nil || end >= 0 && strings.Contains(rest[end:], "@") || u.Fragment != "" {
		return nil, errors.New("this is not a valid URL; check its port, and percent-encode any @ : / ? # % or space in a value, or give the password its own key")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil || strings.Contains(u.Host+u.Path, ";") {
		return nil, errors.New("expected the URL's options as ?name=value&name=value, with any ; or % in a value percent-encoded")
	}
	if password != "" {
		u.User = url.UserPassword(u.User.Username(), password)
	}
	if password, _ = u.User.Password(); password != "" {
		_, encoded, _ := strings.Cut(u.User.String(), ":")
		a.secrets = append(a.secrets, encoded, password)
	}
	shown := url.Values{}
	for key, values := range query {
		if lower := strings.ToLower(key); (strings.Contains(lower, "pass") || lower == "pwd") && values[0] != "" && values[0] != "true" {
			a.secrets = append(a.secrets, url.QueryEscape(values[0]), values[0])
		} else if lower == "database" || lower == "dbname" || lower == "host" || lower == "port" || lower == "socket" {
			shown[key] = values
		}
	}
	u.Scheme = strings.ToLower(u.Scheme)
	a.URL, a.shown = *u, strings.TrimSuffix(fmt.Sprintf("%s://%s%s?%s", u.Scheme, u.Host, u.Path, strings.ReplaceAll(shown.Encode(), "%2F", "/")), "?")
	return a, nil
}

// discreet makes one line of a driver's error about connecting, in case it quotes the URL.
func (a *address) discreet(err error) string {
	text := err.Error()
	for _, secret := range a.secrets {
		text = strings.ReplaceAll(text, secret, "xxxxx")
	}
	return oneLine(text)
}
