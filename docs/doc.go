// Package docs has no code. Its tests keep the manual true.
package docs
