package magnum

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"go.yaml.in/yaml/v3"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/textfile"
)

// cloudsFile is a clouds.yaml, with the secure.yaml and clouds-public.yaml that complete it.
type cloudsFile struct{ main, secure, public layer }

// layer keeps its entries undecoded, so that a mistake in one spoils no other.
type layer struct {
	path     string
	Clouds   map[string]yaml.Node `yaml:"clouds"`
	Profiles map[string]yaml.Node `yaml:"public-clouds"`
}

func userFolder(host cloud.Host) string {
	return filepath.Join(cmp.Or(host.Getenv("XDG_CONFIG_HOME"), filepath.Join(host.Home, ".config")), "openstack")
}

// firstIn returns the first of the folders' files with that stem, or nothing.
func firstIn(folders []string, stem string) string {
	for _, folder := range folders {
		for _, ending := range []string{".yaml", ".yml"} {
			path, _ := filepath.Abs(filepath.Join(folder, stem+ending))
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return path
			}
		}
	}
	return ""
}

// readCloudsFile reads the given file or, with none given, the one that the openstack client would.
func readCloudsFile(path string, host cloud.Host) (file cloudsFile, err error) {
	var folders []string
	var secure string
	if path == "" {
		folders, secure = []string{".", userFolder(host), "/etc/openstack"}, host.Getenv("OS_CLIENT_SECURE_FILE")
		if path = cmp.Or(host.Getenv("OS_CLIENT_CONFIG_FILE"), firstIn(folders, "clouds")); path == "" {
			return file, cloud.Errorf(cloud.Credentials, "no clouds.yaml in the working folder, %s or /etc/openstack", userFolder(host))
		}
	}
	folders = append([]string{filepath.Dir(path)}, folders...)
	err = cmp.Or(file.main.read(path), file.secure.read(cmp.Or(secure, firstIn(folders, "secure"))), file.public.read(firstIn(folders, "clouds-public")))
	return file, err
}

func (l *layer) read(path string) error {
	if l.path = path; path == "" {
		return nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return cloud.Errorf(cloud.Credentials, "cannot read the credentials: %v", err)
	}
	return l.mistake(yaml.Unmarshal(text, l))
}

var lineNumber = regexp.MustCompile(`line \d+`)

// mistake keeps only the line of a parser's error, whose text may quote a password.
func (l *layer) mistake(err error) error {
	if err == nil {
		return nil
	}
	place := strings.TrimSuffix(l.path+", "+lineNumber.FindString(err.Error()), ", ")
	return cloud.Errorf(cloud.Credentials, "%s: not a valid clouds.yaml; check the indentation (no tabs), repeated keys and quotes", place)
}

func (l *layer) overlay(entries map[string]yaml.Node, name string, onto *clouds.Cloud) error {
	node, ok := entries[name]
	if !ok {
		return nil
	}
	return l.mistake(node.Decode(onto))
}

func (f cloudsFile) names() []string { return slices.Sorted(maps.Keys(f.main.Clouds)) }

// entry returns one cloud, and says in words which. A file's only entry needs no name.
func (f cloudsFile) entry(name string) (entry clouds.Cloud, source string, err error) {
	names := f.names()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch {
	case len(names) == 0:
		return entry, "", cloud.Errorf(cloud.Credentials, "%s has no entries under the key \"clouds\"", f.main.path)
	case name == "":
		return entry, "", cloud.Errorf(cloud.Credentials, "set os_cloud to one of the entries of %s: %s", f.main.path, pool.Few(names))
	case !slices.Contains(names, name):
		return entry, "", cloud.Errorf(cloud.Credentials, "%s has no entry %q, only %s%s", f.main.path, name, pool.Few(names), pool.DidYouMean(name, names))
	}
	var own clouds.Cloud
	source = fmt.Sprintf("entry %q of %s", name, f.main.path)
	err = cmp.Or(
		f.main.overlay(f.main.Clouds, name, &own),
		f.public.overlay(f.public.Profiles, cmp.Or(own.Profile, own.Cloud), &entry),
		f.main.overlay(f.main.Clouds, name, &entry),
		f.secure.overlay(f.secure.Clouds, name, &entry),
	)
	if err == nil && entry.AuthInfo == nil {
		err = cloud.Errorf(cloud.Credentials, "%s has no auth block", source)
	}
	return entry, source, err
}
