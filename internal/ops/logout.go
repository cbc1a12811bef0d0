package ops

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
)

// LogoutWarning says so, with the remedy, where systemd would kill a runner
// when its user logs out. It is empty elsewhere.
func LogoutWarning() string {
	me, err := user.Current()
	if err != nil {
		return ""
	}
	cgroup, _ := os.ReadFile("/proc/self/cgroup") // absent without Linux, and then so is systemd
	if !killedAtLogout("/", me.Username, string(cgroup)) {
		return ""
	}
	return "this host kills your processes at logout (KillUserProcesses), which would interrupt an operation; " +
		"run \"loginctl enable-linger\" once, then start poolctl with \"systemd-run --user --scope poolctl\""
}

func killedAtLogout(root, username, cgroup string) bool {
	if !strings.Contains(cgroup, "/session-") {
		return false
	}
	settings := ini.Empty(ini.LoadOptions{Loose: true, SkipUnrecognizableLines: true})
	for _, pattern := range []string{"logind.conf", "logind.conf.d/*.conf"} {
		for _, dir := range []string{"usr/lib/systemd", "run/systemd", "etc/systemd"} {
			files, _ := filepath.Glob(filepath.Join(root, dir, pattern))
			for _, file := range files {
				_ = settings.Append(file) // an unreadable file leaves the others' verdict
			}
		}
	}
	login := settings.Section("Login")
	listed := func(key, fallback string) bool {
		return slices.Contains(strings.Fields(login.Key(key).MustString(fallback)), username)
	}
	if listed("KillExcludeUsers", "root") {
		return false
	}
	if login.Key("KillOnlyUsers").String() != "" {
		return listed("KillOnlyUsers", "")
	}
	return login.Key("KillUserProcesses").MustBool(false)
}
