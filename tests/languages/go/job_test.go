package main

// The template's test is of a function that this job lacks.
