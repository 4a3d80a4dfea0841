//go:build linux

package deploy_test

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// launch is how one of the files here starts a node.
type launch struct {
	words, env []string
	// grace is the time from SIGTERM to SIGKILL.
	grace time.Duration
	// probes are what must answer 200, each as ":PORT/PATH".
	probes []string
}

// under puts the society file and all other paths below root, and takes the program from the PATH.
func (l launch) under(t *testing.T, root, society string) launch {
	write(t, root+"/etc/rove/society.yaml", society)
	for _, list := range [][]string{l.words, l.env} {
		for i, word := range list {
			if word == "/usr/local/bin/rove" {
				list[i] = "rove"
			} else if name, path, ok := strings.Cut(word, "=/"); ok {
				list[i] = name + "=" + root + "/" + path
			} else if strings.HasPrefix(word, "/") {
				list[i] = root + word
			}
		}
	}
	return l
}

// unit reads the systemd files, and fills in rove.env as an operator would.
func unit(t *testing.T, root, name string) (l launch) {
	text := read(t, "systemd/rove.service")
	l.words, l.env = strings.Fields(find(t, text, `^ExecStart=(.*)`)), strings.Fields(find(t, text, `^Environment=(.*)`))
	settings := read(t, "systemd/"+find(t, text, `^EnvironmentFile=/etc/rove/(.*)`))
	settings = strings.NewReplacer("ROVE_NAME=a", "ROVE_NAME="+name, "ROVE_SECRET=", "ROVE_SECRET="+secret).Replace(settings)
	l.env = append(l.env, regexp.MustCompile(`(?m)^\w+=.*`).FindAllString(settings, -1)...)
	var err error
	l.grace, err = time.ParseDuration(find(t, text, `^TimeoutStopSec=(\d+)$`) + "s")
	must(t, err)
	return l.under(t, root, read(t, "systemd/society.yaml"))
}

// image reads the Dockerfile. Arguments replace its CMD.
func image(t *testing.T, args ...string) (l launch) {
	text := read(t, "Dockerfile")
	must(t, json.Unmarshal([]byte(find(t, text, `^ENTRYPOINT (.*)`)), &l.words))
	if len(args) == 0 {
		must(t, json.Unmarshal([]byte(find(t, text, `^CMD (.*)`)), &args))
	}
	return launch{words: append(l.words, args...), env: strings.Fields(find(t, text, `^ENV (.*)`))}
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Args []string
	Env  []struct {
		Name string
		From struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
			Secret struct{ Key string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Ready probe `yaml:"readinessProbe"`
	Live  probe `yaml:"livenessProbe"`
}

// manifest is the parts that matter here of all the objects in kubernetes.yaml.
type manifest struct {
	Data map[string]string
	Spec struct {
		Service  string `yaml:"serviceName"`
		Template struct {
			Spec struct {
				Grace      int `yaml:"terminationGracePeriodSeconds"`
				Containers []container
			}
		}
	}
}

func readManifest(t *testing.T) (m manifest) {
	for objects := yaml.NewDecoder(strings.NewReader(read(t, "kubernetes.yaml"))); ; {
		err := objects.Decode(&m)
		if errors.Is(err, io.EOF) {
			return m
		}
		must(t, err)
	}
}

// pod does what a kubelet would with the StatefulSet and the image.
func pod(t *testing.T, root, name, ip, database string) launch {
	m := readManifest(t)
	c := m.Spec.Template.Spec.Containers[0]
	l := image(t, c.Args...)
	l.grace = time.Duration(m.Spec.Template.Spec.Grace) * time.Second
	values := map[string]string{"metadata.name": name, "status.podIP": ip, "secret": secret, "database": database}
	for _, v := range c.Env {
		value, ok := values[v.From.Field.Path+v.From.Secret.Key]
		if !ok {
			t.Fatalf("no value for %+v", v)
		}
		l.env = append(l.env, v.Name+"="+value)
		for i, word := range l.words {
			l.words[i] = strings.ReplaceAll(word, "$("+v.Name+")", value)
		}
	}
	for _, port := range c.Ports {
		for _, p := range []probe{c.Ready, c.Live} {
			if p.Get.Port == port.Name {
				l.probes = append(l.probes, ":"+port.Number+p.Get.Path)
			}
		}
	}
	if len(l.probes) != 2 {
		t.Fatalf("a probe names no port: %+v", c)
	}
	return l.under(t, root, m.Data["society.yaml"])
}

// The long tests run these command lines. This has the program check them.
func TestSettingsAreValidAndLeaveTimeToDrain(t *testing.T) {
	for name, l := range map[string]launch{
		"unit":          unit(t, t.TempDir(), "b"),
		"pod":           pod(t, t.TempDir(), "rove-0", "127.0.0.1", ""),
		"a further pod": pod(t, t.TempDir(), "rove-3", "127.0.0.1", ""),
	} {
		l.words[slices.Index(l.words, "run")] = "check"
		resolved := succeed(t, command(t, l.env, append(l.words, "--json")...))
		drain, err := time.ParseDuration(find(t, resolved, `"drain": *"(\w+)"`))
		if err != nil || l.grace < drain+15*time.Second {
			t.Errorf("%s is killed after %v, and a drain may take %v (%v)", name, l.grace, drain, err)
		}
	}
}
