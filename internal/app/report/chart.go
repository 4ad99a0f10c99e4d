package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// The chart's layout, in the units of its viewBox. From the top: a row of
// gates, the pods, the traffic, the step numbers.
const (
	chartWidth    = 560.0
	chartRight    = 552.0
	gateRow       = 14.0
	podsTop       = 44.0
	podsHeight    = 110.0
	trafficGap    = 30.0
	trafficHeight = 46.0
	// A column narrower than this has no room for its labels.
	labelRoom = 18.0
)

// chart is the geometry of one plan's SVG.
type chart struct {
	Width, Height float64
	Summary       string
	Lines         []chartLine
	Labels        []chartLabel
	Columns       []chartColumn
	// TrafficLine and TrafficArea are path data.
	TrafficLine, TrafficArea string
}

type chartLine struct {
	Class     string
	X1, X2, Y float64
}

type chartLabel struct {
	Class, Text string
	X, Y        float64
}

type chartColumn struct {
	Tip   string
	Boxes []chartBox
	Gates []chartGate
}

type chartBox struct {
	Class      string
	X, Y, W, H float64
}

type chartGate struct {
	Class, Shape string
	X, Y         float64
}

func mostPods(p *plan.Plan) int64 {
	most := max(p.PeakPods, p.StartPods, p.FinalReplicas, 1)
	for i := range p.Steps {
		most = max(most, p.Steps[i].Pods())
	}
	return most
}

// tenth keeps the page small: finer positions do not show.
func tenth(x float64) float64 { return math.Round(x*10) / 10 }

// plotter places a plan's columns: the pods there are now, then each step.
type plotter struct {
	chart
	top        int64
	left, slot float64
}

func chartOf(p *plan.Plan, top int64) *chart {
	c := &plotter{top: top, left: max(40, 14+7*float64(len(strconv.FormatInt(top, 10))))}
	c.Width, c.Summary = chartWidth, "Pods and traffic at each step. Pods: "+podsText(p)
	c.slot = (chartRight - c.left) / float64(1+max(len(p.Steps), 1))

	c.axis("pods", podsTop, podsHeight, strconv.FormatInt(top, 10))
	bottom := podsTop + podsHeight
	if c.traffic(p, bottom+trafficGap) {
		bottom += trafficGap + trafficHeight
	}
	c.Height = bottom + 22

	c.column(0, "now", "now: "+count(p.StartPods, "pod"), &plan.Step{StableReplicas: p.StartPods})
	for i := range p.Steps {
		name := stepNumber(&p.Steps[i])
		if name == "" && i == len(p.Steps)-1 {
			name = "end"
		} else if action := inline(p.Steps[i].Action); name == "" && 7*float64(columns(action)) <= c.slot {
			name = action
		}
		c.column(i+1, name, stepTip(p, i), &p.Steps[i])
	}
	if len(p.Steps) == 0 {
		end := plan.Step{CanaryReplicas: p.FinalReplicas}
		if p.Trigger == plan.TriggerScale {
			end = plan.Step{StableReplicas: p.FinalReplicas}
		}
		c.column(1, "end", "at the end: "+count(p.FinalReplicas, "pod"), &end)
	}
	return &c.chart
}

func (c *plotter) axis(title string, y, height float64, most string) {
	c.Lines = append(c.Lines, chartLine{"grid", c.left, chartRight, y}, chartLine{"base", c.left, chartRight, y + height})
	c.Labels = append(c.Labels,
		chartLabel{"title", title, 0, y - 10},
		chartLabel{"tick", most, c.left - 6, y + 4},
		chartLabel{"tick", "0", c.left - 6, y + height + 4})
}

func (c *plotter) column(position int, name, tip string, step *plan.Step) {
	middle := tenth(c.left + c.slot*(float64(position)+0.5))
	width := min(c.slot*0.7, 44)
	column := chartColumn{Tip: tip}
	y := podsTop + podsHeight
	stack := func(class string, pods int64) {
		if pods > 0 {
			height := max(podsHeight*float64(pods)/float64(c.top), 1)
			y -= height
			column.Boxes = append(column.Boxes, chartBox{class, tenth(middle - width/2), tenth(y), tenth(width), tenth(height)})
			if text := strconv.FormatInt(pods, 10); height >= 12 && width >= 7*float64(len(text))+2 {
				c.Labels = append(c.Labels, chartLabel{"count", text, middle, tenth(y + height/2 + 4)})
			}
		}
	}
	stack("new", step.CanaryReplicas)
	stack("old", step.StableReplicas)
	stack("other", step.OtherReplicas)
	if surge := step.PeakPods - step.Pods(); surge > 0 {
		height := podsHeight * float64(surge) / float64(c.top)
		column.Boxes = append(column.Boxes, chartBox{"surge", tenth(middle - width/2), tenth(y - height), tenth(width), tenth(height)})
	}
	for i, gate := range step.Gates {
		offset := min(15, c.slot/float64(len(step.Gates))) * (float64(i) - float64(len(step.Gates)-1)/2)
		column.Gates = append(column.Gates, gateMark(gate, tenth(middle+offset)))
	}
	if every := int(math.Ceil(labelRoom / c.slot)); position%every == 0 {
		c.Labels = append(c.Labels, chartLabel{"step", name, middle, c.Height - 6})
	}
	c.Columns = append(c.Columns, column)
}

// gateMark tells the kinds apart by shape as well as by colour.
func gateMark(gate plan.Gate, x float64) chartGate {
	mark := chartGate{Class: "check", Shape: "M0-7 7 0 0 7-7 0z", X: x, Y: gateRow}
	switch {
	case gate.Kind == plan.GateTimed:
		mark.Class, mark.Shape = "timed", "M0-6a6 6 0 1 0 .01 0M0-3.5V0h3"
	case gate.Kind == plan.GateManual, gate.Kind == plan.GatePartition:
		mark.Class, mark.Shape = "manual", "M-5-6h3.5v12H-5zM1.5-6H5v12H1.5z"
	case gate.Background:
		mark.Class = "background"
	}
	return mark
}

// traffic draws the share that reaches the new pods as stairs, where it is known.
func (c *plotter) traffic(p *plan.Plan, top float64) bool {
	var line, area strings.Builder
	var previous traffic
	var title string
	bottom := top + trafficHeight
	for i := range p.Steps {
		t := trafficAt(p, &p.Steps[i])
		if t.known {
			from, to, y := tenth(c.left+c.slot*float64(i+1)), tenth(c.left+c.slot*float64(i+2)), tenth(bottom-trafficHeight*t.share)
			if !previous.known {
				fmt.Fprintf(&line, "M%g %g", from, y)
			}
			fmt.Fprintf(&line, "V%gH%g", y, to)
			fmt.Fprintf(&area, "M%g %gV%gH%gV%gz", from, bottom, y, to, bottom)
			if t != previous && c.slot >= 1.5*labelRoom {
				c.Labels = append(c.Labels, chartLabel{"share", t.String(), tenth((from + to) / 2), y - 5})
			}
			if t.byPods {
				title = "traffic to new, following the pods"
			}
			title = cmp.Or(title, "traffic to new")
		}
		previous = t
	}
	if title == "" {
		return false
	}
	c.TrafficLine, c.TrafficArea = line.String(), area.String()
	c.axis(title, top, trafficHeight, "100%")
	return true
}
