package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestTheServiceAnswers(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		p, client := launch(t, newSettings(t, database)), newClient(t)
		ask := func(request, body string) (int, answer) {
			code, a, err := p.ask(t.Context(), client, request, body)
			must(t, err)
			return code, a
		}

		first := Order{"1", "ada", "teapot", 4}
		for range 2 {
			if code, a := ask("POST /orders", first.json()); code != http.StatusAccepted || a != (answer{ID: "1", Status: Accepted}) {
				t.Fatal(code, a)
			}
		}
		await(t, "the first order", func() bool {
			code, a := ask("GET /orders/1", "")
			return code == http.StatusOK && a.Status == Shipped
		})

		// Six teapots are left only if the repeats took none, and the declined order's went back.
		for _, c := range []struct {
			order Order
			want  Status
		}{
			{first, Shipped},
			{Order{"2", "bob", "teapot", 3}, Declined},
			{Order{"3", "nobody", "teapot", 1}, Declined},
			{Order{"4", "ada", "teapot", 7}, OutOfStock},
			{Order{"5", "ada", "unicorn", 1}, OutOfStock},
			{Order{"6", "ada", "teapot", 6}, Shipped},
			{Order{"7", "ada", "teapot", 1}, OutOfStock},
		} {
			var a answer
			await(t, "order "+c.order.ID, func() bool {
				var code int
				code, a = ask("POST /orders?wait", c.order.json())
				return code == http.StatusOK
			})
			if _, got := ask("GET /orders/"+c.order.ID, ""); a.Status != c.want || got != a {
				t.Errorf("%v: the answers are %v and %v, and not %s", c.order, a, got, c.want)
			}
		}

		for body, want := range map[string]string{
			"":                                    "one order in JSON",
			`{"colour": "red"}`:                   `unknown field "colour"`,
			first.json() + first.json():           "something follows it",
			strings.Repeat(" ", maxBody) + "{}":   "too large",
			Order{"8", "ada", "mug", -1}.json():   "count: -1 is not",
			Order{"8", "ada", "mug", 1001}.json(): "count: 1001 is not",
			Order{"", "ada", "mug", 1}.json():     `id: "" is not`,
			Order{"8", "a\x00", "mug", 1}.json():  `customer: "a\x00" is not`,
		} {
			if code, a := ask("POST /orders", body); code != http.StatusBadRequest || !strings.Contains(a.Error, want) {
				t.Errorf("%.80s: %d %v", body, code, a)
			}
		}
		for request, want := range map[string]int{"GET /orders/8": http.StatusNotFound, "GET /orders/%00": http.StatusBadRequest} {
			if code, a := ask(request, ""); code != want {
				t.Errorf("%s: %d %v", request, code, a)
			}
		}
	})
}
