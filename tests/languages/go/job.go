package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"tickcell"
)

func init() { tickcell.Handle(scenario) }

func main() {}

type object = map[string]any

func scenario(job *tickcell.Job) (any, error) {
	var data struct {
		Do, Text, URL string
		Big           int64
	}
	if err := job.Data.Load(&data); err != nil {
		return nil, err
	}
	switch data.Do {
	case "context":
		return object{"job": job.Key, "firing": job.FiringID, "attempt": job.Attempt}, nil
	case "data":
		job.Data.Delete("gone")
		return nil, job.Data.Save(object{"big": data.Big + 1, "text": data.Text + "✓"})
	case "fail":
		return nil, giveUp(job)
	case "log":
		fmt.Println("hello")
		slog.Warn("careful")
		return nil, nil
	case "secret":
		fmt.Println(os.Getenv("API_KEY"))
		return len(os.Getenv("API_KEY")), nil
	case "http":
		return post(data.URL)
	case "spin":
		fmt.Println("ready")
		for {
		}
	}
	return beyond(job, data.Do, data.URL)
}

func giveUp(job *tickcell.Job) error {
	if err := job.Data.Set("count", -1); err != nil {
		return err
	}
	return tickcell.Errorf("asked to fail")
}

func post(url string) (any, error) {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader("ping"))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", os.Getenv("API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return object{"status": response.StatusCode, "body": string(body)}, err
}
