package spot

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

const tokenRejected = "Spot rejected the token"

// kinds sorts the codes, which all come with status 400.
var kinds = map[string]cloud.Kind{
	"GROUP_DOESNT_EXIST":               cloud.NotFound,
	"DEPLOYMENT_ALREADY_IN_PROGRESS":   cloud.Busy,
	"CANT_ROLL_CAPACITY_BELOW_MINIMUM": cloud.Busy,
	"RequestLimitExceeded":             cloud.Throttled,
	"Throttling":                       cloud.Throttled,
}

func (r reply) failure(status int) *cloud.Error {
	failure := &cloud.Error{Kind: cloud.KindOfStatus(status), RequestID: r.Request.ID}
	if failure.Kind == cloud.NotFound {
		failure.Kind = cloud.Invalid // an unknown route is no proof that a group is gone
	}
	var messages []string
	for _, e := range r.Response.Errors {
		failure.Code = cmp.Or(failure.Code, e.Code)
		if kind, known := kinds[e.Code]; known {
			failure.Kind, failure.Code = kind, e.Code
		}
		if e.Field != "" {
			e.Message = e.Field + ": " + e.Message
		}
		messages = append(messages, e.Message)
	}
	fallback := http.StatusText(status)
	_ = json.Unmarshal(r.Response.Data, &fallback) // text on a throttle, else absent
	if failure.Kind == cloud.Credentials {
		fallback = tokenRejected
	}
	failure.Code = cmp.Or(failure.Code, "HTTP "+strconv.Itoa(status))
	failure.Message = cmp.Or(strings.Join(messages, "; "), fallback)
	return failure
}

// refused reports whether Spot will not answer one call, though it may well answer others.
func refused(err error) bool {
	kind := cloud.KindOf(err)
	return kind == cloud.Permission || kind == cloud.Invalid || kind == cloud.NotFound
}

func unsupported(verb pool.Verb) error {
	return cloud.Errorf(cloud.Unsupported, "Spot has no call to %s", verb)
}
