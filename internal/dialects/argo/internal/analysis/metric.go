package analysis

import (
	"fmt"
	"strconv"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// metricFinding is a finding on one field of a metric, whose rule and full path follow
// from how the metric is used. The message reads on from the field's name.
func metricFinding(field plan.FieldPath, message, fix string) validation.Finding {
	return validation.Finding{Field: field, Message: message, Fix: fix}
}

// count reads a count or limit as the controller does: text that is no number
// is 0. It returns false if an argument hides the value.
func (v values) count(field *intstr.IntOrString) (int, bool) {
	switch {
	case field == nil:
		return 0, true
	case field.Type == intstr.Int:
		return int(field.IntVal), true
	}
	text, known := v.expand(field.StrVal)
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, known
	}
	return n, known
}

// duration returns false if the field is empty, hidden or malformed.
func (v values) duration(field v1alpha1.DurationString) (time.Duration, bool) {
	text, known := v.expand(string(field))
	d, err := time.ParseDuration(text)
	return d, known && err == nil
}

// durationFindings finds a duration that is set and does not parse.
func (v values) durationFindings(name plan.FieldPath, field v1alpha1.DurationString) []validation.Finding {
	text, known := v.expand(string(field))
	if !known || text == "" {
		return nil
	}
	if _, err := time.ParseDuration(text); err != nil {
		return []validation.Finding{metricFinding(name, showText(name, string(field))+" is not a duration", "write a number with the unit s, m or h, such as 30s or 1h30m")}
	}
	return nil
}

// endless reports whether the metric is certain to measure until it is stopped.
func endless(metric *v1alpha1.Metric, args values) bool {
	count, known := args.count(metric.Count)
	interval, intervalKnown := args.expand(string(metric.Interval))
	return known && count == 0 && (interval != "" || !intervalKnown)
}

// specFindings finds what makes an AnalysisRun end in Error before it measures.
func specFindings(metric *v1alpha1.Metric, args values) []validation.Finding {
	findings := append(args.durationFindings("interval", metric.Interval), args.durationFindings("initialDelay", metric.InitialDelay)...)
	findings = append(findings, limitFindings(metric, args)...)
	count, known := args.count(metric.Count)
	if interval, intervalKnown := args.expand(string(metric.Interval)); known && count > 1 && intervalKnown && interval == "" {
		findings = append(findings, metricFinding("count", fmt.Sprintf("is %d with no interval", count), "add an interval between the measurements, such as 30s"))
	}
	switch n := providerCount(&metric.Provider); {
	case n == 0:
		findings = append(findings, metricFinding("provider", "is empty", "set one provider, such as prometheus, web or job"))
	case n > 1:
		findings = append(findings, metricFinding("provider", fmt.Sprintf("holds %d providers", n), "give each provider a metric of its own"))
	}
	return findings
}

func limitFindings(metric *v1alpha1.Metric, args values) (findings []validation.Finding) {
	atLeast := func(name plan.FieldPath, field *intstr.IntOrString, least int) (int, bool) {
		n, known := args.count(field)
		if known && n < least {
			findings = append(findings, metricFinding(name, fmt.Sprintf("is %d", n), fmt.Sprintf("write %d or more", least)))
			return n, false
		}
		return n, known
	}
	failures, failuresKnown := atLeast("failureLimit", metric.FailureLimit, -1)
	successes, successesKnown := atLeast("consecutiveSuccessLimit", metric.ConsecutiveSuccessLimit, 0)
	doubts, doubtsKnown := atLeast("inconclusiveLimit", metric.InconclusiveLimit, 0)
	atLeast("consecutiveErrorLimit", metric.ConsecutiveErrorLimit, 0)

	if failuresKnown && successesKnown && failures == -1 && successes == 0 {
		findings = append(findings, metricFinding("failureLimit", "is -1 with no consecutiveSuccessLimit, so nothing could decide the result", "set consecutiveSuccessLimit, or a failureLimit of 0 or more"))
	}
	count, known := args.count(metric.Count)
	if !known || count <= 0 {
		return findings
	}
	if need := max(failures, 0) + successes; failuresKnown && successesKnown && count < need {
		findings = append(findings, metricFinding("count", fmt.Sprintf("is %d, below the %d that failureLimit and consecutiveSuccessLimit add up to", count, need), fmt.Sprintf("raise count to %d, or lower the limits", need)))
	}
	if doubtsKnown && count < doubts {
		findings = append(findings, metricFinding("count", fmt.Sprintf("is %d, below the inconclusiveLimit of %d", count, doubts), fmt.Sprintf("raise count to %d, or lower the limit", doubts)))
	}
	return findings
}

func providerCount(p *v1alpha1.MetricProvider) int {
	n := len(p.Plugin)
	for _, set := range [...]bool{
		p.Prometheus != nil, p.Datadog != nil, p.NewRelic != nil, p.Wavefront != nil, p.CloudWatch != nil,
		p.Graphite != nil, p.Influxdb != nil, p.SkyWalking != nil, p.Kayenta != nil, p.Web != nil, p.Job != nil,
	} {
		if set {
			n++
		}
	}
	return n
}

// span is how long a metric goes on measuring if all is well. It returns false
// if there is no end, or none that the spec tells.
func span(metric *v1alpha1.Metric, args values) (time.Duration, bool) {
	count, known := args.count(metric.Count)
	if successes, limited := args.count(metric.ConsecutiveSuccessLimit); limited && successes > 0 {
		count, known = successes, true
	} else if endless(metric, args) {
		return 0, false
	}
	if selfTimed := metric.Provider.Job != nil || metric.Provider.Kayenta != nil || len(metric.Provider.Plugin) > 0; selfTimed || !known {
		return 0, false
	}
	delay, delayKnown := args.duration(metric.InitialDelay)
	interval, intervalKnown := args.duration(metric.Interval)
	if metric.InitialDelay != "" && !delayKnown || count > 1 && !intervalKnown {
		return 0, false
	}
	total := float64(delay) + float64(max(count-1, 0))*float64(interval)
	const aYear = 365 * 24 * time.Hour // longer than any update, and far from overflow
	return time.Duration(total), total >= 0 && total < float64(aYear)
}
