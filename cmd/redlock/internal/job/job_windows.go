package job

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// GuardIfAsked does nothing on Windows, which needs no guard process.
func GuardIfAsked() {}

// Job is a command that is ready to run once. It must be closed.
type Job struct {
	config Config
	path   string
	// object holds every process of the job. Windows kills them when this handle closes, however that comes about.
	object  windows.Handle
	signals chan os.Signal
}

// Prepare finds the command and creates its job object.
func Prepare(config Config) (*Job, error) {
	path, err := find(config.Args[0])
	if err != nil {
		return nil, err
	}
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		_ = windows.CloseHandle(object)
		return nil, fmt.Errorf("setting up a job object: %w", err)
	}
	return &Job{config: config, path: path, object: object, signals: make(chan os.Signal, 1)}, nil
}

// Run runs the job with the given environment and returns the command's exit status once all of the job is gone.
func (j *Job) Run(lease Lease, env []string) (status int, err error) {
	clock := j.config.Clock
	// The console sends Ctrl-C to the job itself. The wrapper only has to outlive it.
	signal.Notify(j.signals, os.Interrupt, syscall.SIGTERM)
	overdue := func() bool {
		return lease.Context().Err() != nil || !clock.Now().Before(scheduleFor(lease.Until(), j.config.TTL).kill)
	}
	if overdue() {
		return 0, ErrCutShort
	}
	command, err := j.start(env)
	if err != nil {
		return 0, &StartError{Command: j.config.Args[0], Err: err}
	}
	exit := make(chan int, 1)
	go func() {
		_ = command.Wait() // The status says it all.
		exit <- command.ProcessState.ExitCode()
	}()

	poll := clock.NewTicker(min(renewalPoll(j.config.TTL), 20*time.Millisecond))
	defer poll.Stop()
	var lingering <-chan time.Time
	for exit != nil || j.isRunning() {
		select {
		case status = <-exit:
			exit, lingering = nil, clock.After(lingerNotice)
		case <-lingering:
			j.config.Lingering()
		case <-poll.Chan():
			if overdue() {
				err = ErrCutShort
				if windows.TerminateJobObject(j.object, 1) != nil {
					return 0, ErrUnguarded
				}
			}
		}
	}
	return status, err
}

// start creates the process suspended, so that it is in the job object before it can have children.
func (j *Job) start(env []string) (*exec.Cmd, error) {
	command := &exec.Cmd{
		Path: j.path, Args: j.config.Args, Env: env,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED},
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	var enrolErr error
	err := command.Process.WithHandle(func(process uintptr) { enrolErr = j.enrol(windows.Handle(process)) })
	if err = errors.Join(err, enrolErr); err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		return nil, err
	}
	return command, nil
}

// resumeProcess stands in for ResumeThread, whose handle os/exec does not keep.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (j *Job) enrol(process windows.Handle) error {
	if err := windows.AssignProcessToJobObject(j.object, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (j *Job) isRunning() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_                  [4]int64
		_, _, processes, _ uint32
	}
	err := windows.QueryInformationJobObject(j.object, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.processes > 0
}

// Close kills whatever is left of the job.
func (j *Job) Close() {
	_ = windows.CloseHandle(j.object)
	signal.Stop(j.signals)
}
