package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SLOTCAST_") {
			_ = os.Unsetenv(name) // the developer's own are not under test
		}
	}
	os.Exit(m.Run())
}

func load(args ...string) (store *Store, err error) {
	app := cli.App{Flags: Flags(), Action: func(c *cli.Context) error {
		store, err = Load(c)
		return err
	}}
	err = app.Run(append([]string{"serve"}, JoinFlagWords(args)...))
	return store, err
}

func mustLoad(t *testing.T, args ...string) *Store {
	t.Helper()
	store, err := load(args...)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// writeFiles puts files, given as name and text, in a new folder, and returns the path of the first.
func writeFiles(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, namesAndTexts[0])
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	} else if strings.Contains(err.Error(), "hunter") {
		t.Errorf("the error shows a secret: %v", err)
	}
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	t.Setenv("SLOTCAST_CONFIG", writeFiles(t, "a.conf", "port 1\ntimeout 1\nmaxclients 1\nuser ann on\nuser bob on"))
	t.Setenv("SLOTCAST_PORT", "2")
	t.Setenv("SLOTCAST_TIMEOUT", "2")
	t.Setenv("SLOTCAST_MAXCLIENTS", "")
	s := mustLoad(t, "--port", "010", "--user", "ann off &a,b", "--peers", "a:1,b, [::1]:2@3", "--save", "").Current()
	expect(t, "port", s.Port, 10)
	expect(t, "timeout", s.Timeout, 2*time.Second)
	expect(t, "maxclients", s.MaxClients, 1)
	expect(t, "users", fmt.Sprint(s.Users), "[user bob on user ann off &a,b]")
	expect(t, "peers", s.Peers, []string{"a:1", "b", "[::1]:2@3"})
	expect(t, "cluster-enabled", s.ClusterEnabled, true)
}

func TestFlagValuesOfSeveralWords(t *testing.T) {
	s := mustLoad(t, "--replicaof", "a", "1", "--save", "60", "1", "--bind", "127.0.0.2", "-::1", "-port", "2",
		"--user", "ann", ">a b", "-@admin", "-config").Current()
	expect(t, "replicaof, bind, port", fmt.Sprint(s.ReplicaOf, s.Bind, s.Port), "a:1 [{127.0.0.2 false} {::1 true}] 2")
	expect(t, "user", s.Users[0].Words, []string{"ann", ">a b", "-@admin", "-config"})
}

func TestKubernetesServiceVariablesAreNotSettings(t *testing.T) {
	t.Setenv("SLOTCAST_PORT", "tcp://10.0.0.1:7000")
	t.Setenv("SLOTCAST_CLUSTER_PORT", "udp://10.0.0.1:17000")
	expect(t, "bus port", mustLoad(t).Current().BusPort(), 16379)
	t.Setenv("SLOTCAST_PORT", "seven")
	_, err := load()
	expectError(t, err, "SLOTCAST_PORT: argument couldn't be parsed")
}

func TestFileAsPeopleTypeIt(t *testing.T) {
	store := mustLoad(t, "--config", writeFiles(t, "redis.conf", strings.Join([]string{
		"\ufeff# it's a comment\r  PORT\t7000  ", "", `Bind * -::*`, `requirepass "a \"b\"\x21"`, "Protected-Mode NO",
		"client-output-buffer-limit PubSub 1MB 1k 5", "slaveof ::1 6380", `tls-protocols "TLSv1.3"`,
		"save 900 1", "save 300 10", `rename-command FLUSHALL ""`, "maxmemory-clients 5%", "search-timeout 500",
		"cluster-link-sendbuf-limit 0", "tls-auth-clients-user off", "dir /var/lib/x", "logfile x.log",
	}, "\r\n")))
	want := Default()
	want.File, want.Port, want.ProtectedMode, want.RequirePass = store.Current().File, 7000, false, `a "b"!`
	want.Bind = []BindAddress{{"0.0.0.0", false}, {"::", true}}
	want.OutputLimits.PubSub = OutputLimit{1 << 20, 1000, 5 * time.Second}
	want.ReplicaOf, want.TLSProtocols = HostPort{"::1", 6380}, []string{"TLSv1.3"}
	want.Dir, want.LogFile = "/var/lib/x", "/var/lib/x/x.log"
	expect(t, "settings", store.Current(), want)
	expect(t, "ignored", strings.Join(store.Ignored(), " "),
		"save rename-command maxmemory-clients search-timeout cluster-link-sendbuf-limit tls-auth-clients-user")
}

func TestIncludeTakesEffectInPlace(t *testing.T) {
	s := mustLoad(t, "--config", writeFiles(t,
		"main.conf", "port 1\ninclude *.part\ninclude none-*.conf\ntimeout 9",
		"a.part", "port 2\ntimeout 2\nmaxclients 2",
		"b.part", "include last.conf",
		"last.conf", "maxclients 3")).Current()
	expect(t, "port, maxclients, timeout", fmt.Sprint(s.Port, s.MaxClients, s.Timeout), "2 3 9s")
}

func TestWrongFilesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"\n\nmaxclinets 5":                    `a.conf:3: unknown setting "maxclinets"; the nearest is "maxclients"`,
		"apendonly yes":                       `the nearest is "appendonly"`,
		"requirepas hunter2":                  `the nearest is "requirepass"`,
		"requirepass=hunter2":                 `a.conf:1: expected a setting, a space and a value; the nearest setting is "requirepass"`,
		"hunter2":                             "a.conf:1: expected a setting",
		"requirepass hunter2 hunter3":         "a.conf:1: requirepass: takes one value",
		`requirepass "hunter2`:                "a.conf:1: unbalanced quotes",
		"port 6379 # mine":                    "comments on lines of their own",
		"port 70000":                          "between 0 and 65535",
		"proto-max-bulk-len 99999999999gb":    "must be a memory value",
		"bind 127.0.0.1,::1":                  "an IP address or a host name",
		"p\x00o\x00":                          "not UTF-8",
		"cluster-announce-ip 'fe80::1%a b'":   "an IP address or a host name",
		"include a.conf":                      "includes itself",
		"include missing.conf":                "a.conf:1: include: open ",
		`rename-command CONFIG hunter2`:       "a.conf:1: rename-command: this security setting is not supported",
		"tls-key-file-pass hunter2":           "decrypt the key",
		"tls-protocols TLSv1.1":               "only TLSv1.2 and TLSv1.3",
		"tls-auth-clients-user CN":            "not supported",
		"port 0":                              "no client could connect",
		"tls-port 1":                          "needs tls-cert-file",
		"aclfile x\nuser a":                   "keep them in one place",
		"published-port 1":                    "go together",
		"peers a,b\nreplicas 2":               "at least 3 peers",
		"peers a,b,a":                         "twice",
		"peers a:b":                           "HOST:PORT",
		"peers a\nreplicaof b 1":              "not allowed in cluster mode",
		"peers a\nport 60000":                 "set cluster-port",
		"peers a\ncluster-port 6379":          "port and cluster-port are both 6379",
		"cluster-secret hunter2":              "32 characters or more",
		"cluster-enabled yes\nbind *":         "slotcast secret",
		"cluster-enabled yes\nbind node1":     "needs cluster-secret",
		"peers a\ntls-cluster yes":            "tls-cluster needs cluster-secret",
		"requirepass-file /dev/null":          "is empty",
		"cluster-secret-file /no/such/secret": "cluster-secret-file: open ",
	} {
		_, err := load("--config", writeFiles(t, "a.conf", text))
		expectError(t, err, want)
	}
}

func TestSecretsFromFiles(t *testing.T) {
	key := strings.Repeat("k", 32)
	file := writeFiles(t, "a.conf", "peers a\nbind *\nrequirepass-file pass\nmasterauth-file pass\ncluster-secret-file key",
		"pass", "\ufeffhunter2\r\n", "key", key+"\n")
	s := mustLoad(t, "--config", file, "--dir", filepath.Dir(file), "--masterauth", "hunter3").Current()
	expect(t, "secrets", []Secret{s.RequirePass, s.MasterAuth, s.ClusterSecret}, []Secret{"hunter2", "hunter3", Secret(key)})
	if printed := fmt.Sprintf("%+v", s); strings.Contains(printed, "hunter") {
		t.Errorf("printing shows a secret: %s", printed)
	}
}

// FuzzConfigFile checks that no text panics the parser, and that what it
// accepts reads back the same from the lines that CONFIG REWRITE would write.
func FuzzConfigFile(f *testing.F) {
	f.Add("port 7000\nbind * -::1\nrequirepass 'a b'\nuser ann on \">\\xff\\n\" (+ping &x)\nsave 1 1")
	f.Add("client-output-buffer-limit pubsub 1mb 1k 3\r\nreplicaof ::1 1\npeers a,b:2\nhttp :80\ntls-protocols ''")
	read := func(text string) (string, error) {
		l := loader{settings: Default()}
		directives, err := parseFile("fuzz.conf", []byte(text))
		if err == nil {
			err = l.applyDirectives(directives)
		}
		var lines strings.Builder
		for _, row := range l.settings.table() {
			lines.WriteString(row.configLines())
		}
		return lines.String(), err
	}
	f.Fuzz(func(t *testing.T, text string) {
		written, err := read(text)
		if err != nil {
			return
		}
		if again, err := read(written); err != nil || again != written {
			t.Errorf("wrote:\n%s\nread back (%v):\n%s", written, err, again)
		}
	})
}
