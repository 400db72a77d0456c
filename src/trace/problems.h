#pragma once

#include "trace/health.h"

// Everything that `health` can report. docs/tables.md lists kAllProblems.
namespace kinetrace::problems {

// Repairs to the JSON text.

inline constexpr Problem kBareQuote{
    "repaired_json",
    Severity::warning,
    "string with unescaped quotes was repaired",
    "strings with unescaped quotes were repaired",
    "Times are not affected, but such a name or argument may end in the wrong place",
    "Keep double quotes out of record_function names and metadata"};

inline constexpr Problem kBareBackslash{"repaired_json",
                                        Severity::warning,
                                        "string with unescaped backslashes was repaired",
                                        "strings with unescaped backslashes were repaired",
                                        "The backslashes were kept as text; times are not affected",
                                        "Record with a newer PyTorch, or without with_stack=True"};

inline constexpr Problem kControlByte{
    "repaired_json",
    Severity::warning,
    "string with a raw newline or control byte was repaired",
    "strings with raw newlines or control bytes were repaired",
    "The text is kept and times are not affected",
    "Keep control characters out of record_function names and metadata"};

inline constexpr Problem kInvalidUtf8{
    "repaired_json",
    Severity::warning,
    "string that is not UTF-8 was repaired",
    "strings that are not UTF-8 were repaired",
    "Bad bytes became U+FFFD, so names that differ only there share a row; times are not affected",
    "Record with a newer PyTorch, or without with_stack=True"};

inline constexpr Problem kBareWord{"repaired_json",
                                   Severity::warning,
                                   "bare word such as inf, nan or N/A was read as a string",
                                   "bare words such as inf, nan or N/A were read as strings",
                                   "Only those values are affected",
                                   "Record with a newer PyTorch, which quotes them"};

inline constexpr Problem kMissingValue{
    "repaired_json",
    Severity::warning,
    "key had no value",
    "keys had no value",
    "Each was read as null; times are not affected",
    "Record with a newer PyTorch, and pass no empty value to add_metadata_json"};

inline constexpr Problem kStrayComma{
    "repaired_json",
    Severity::warning,
    "stray or missing comma was repaired",
    "stray or missing commas were repaired",
    "No result is affected",
    "Record with a newer PyTorch, or check the script that rewrote the file"};

// Parts of the file that were lost or not used.

inline constexpr Problem kTruncated{
    "truncated",
    Severity::warning,
    "file is cut off",
    "files are cut off",
    "Every complete event before the cut is counted, but all totals may be low: PyTorch writes "
    "kernels last, and before 2025 it wrote the base time after them",
    "Let the export finish, and copy the file again if it was moved"};

inline constexpr Problem kUnfinishedRecording{
    "truncated",
    Severity::warning,
    "recording is unfinished",
    "recordings are unfinished",
    "Whatever happened after its last record is missing from all tables",
    "Check whether the process is still running, was killed or filled its disk"};

inline constexpr Problem kOpenRing{
    "truncated",
    Severity::note,
    "flight recording is from a process that was killed or is still running",
    "flight recordings are from processes that were killed or are still running",
    "The last step is unfinished, and is left out of averages",
    "If the process was killed, the system log may say why"};

inline constexpr Problem kLostCollection{
    "lost_collection",
    Severity::warning,
    "profiler cycle lost the events of its device collector",
    "profiler cycles lost the events of their device collector",
    "Some or all of its kernels and API calls are missing from all tables",
    "Check what the run printed on standard error. PyTorch's collector delivers its events only "
    "when it stops, so with it record a few steps at a time"};

inline constexpr Problem kCollectorOverflow{
    "collector_overflow",
    Severity::warning,
    "profiler cycle lost GPU events when PyTorch's collector ran out of buffers",
    "profiler cycles lost GPU events when PyTorch's collector ran out of buffers",
    "From then on the GPU looks idle though it was not. Those steps are incomplete, and findings "
    "ignore them",
    "Record fewer steps at a time, or raise ACTIVITIES_MAX_GPU_BUFFER_SIZE_MB (default 128) in the "
    "file that KINETO_CONFIG names"};

inline constexpr Problem kGpuEventsEndEarly{
    "gpu_events_end_early",
    Severity::warning,
    "op that normally launches kernels ran after the last recorded GPU call",
    "ops that normally launch kernels ran after the last recorded GPU call",
    "The GPU collector probably stopped early, so the GPU looks idle though it was not. Those "
    "steps are incomplete, and findings ignore them",
    "If the run's log says \"Exceeded max GPU buffer count\", record fewer steps at a time"};

inline constexpr Problem kDroppedRecords{
    "dropped_records",
    Severity::warning,
    "record was dropped while recording",
    "records were dropped while recording",
    "Those ops, frames, allocations or GPU events are missing from all tables, so counts and times "
    "may be low",
    "Record to a faster disk or with less detail, or give a flight recorder more memory"};

inline constexpr Problem kDamagedRecording{
    "damaged_recording",
    Severity::warning,
    "damaged part of the recording was skipped",
    "damaged parts of the recording were skipped",
    "Its events are missing from all tables, and events that ended there appear too long",
    "Copy the file again in binary mode"};

inline constexpr Problem kUnreadableEvent{
    "unreadable_event",
    Severity::warning,
    "entry of traceEvents could not be read as an event",
    "entries of traceEvents could not be read as events",
    "Such entries are missing from all tables, so any total may be low",
    "Look at the text at that offset, and export or copy the trace again"};

inline constexpr Problem kUnreadableArgs{
    "unreadable_args",
    Severity::warning,
    "event has args that could not be read",
    "events have args that could not be read",
    "Names, times and ids are kept; shapes and other args are null",
    "Look at the text at that offset, and record with a newer PyTorch"};

inline constexpr Problem kUnreadableMetadata{
    "unreadable_metadata",
    Severity::warning,
    "line outside traceEvents could not be read",
    "lines outside traceEvents could not be read",
    "Durations are not affected; the rank, base time or device names may be missing",
    "Pass only valid JSON to add_metadata_json"};

inline constexpr Problem kTrailingData{"trailing_data",
                                       Severity::warning,
                                       "block of data after the end of the trace was not read",
                                       "blocks of data after the end of the trace were not read",
                                       "If it is a second trace, none of it is in any table",
                                       "Keep each trace in a file of its own"};

inline constexpr Problem kUnreadableFile{
    "unreadable_file",
    Severity::warning,
    "file of the job was left out",
    "files of the job were left out",
    "Its rows are missing from all tables, and its rank may be the straggler",
    "Copy it again; if it is not a rank's trace, move it out of the folder"};

inline constexpr Problem kSkippedFile{"skipped_file",
                                      Severity::note,
                                      "file is not a timeline and was skipped",
                                      "files are not timelines and were skipped",
                                      "No result is affected",
                                      "Nothing needs to be done"};

inline constexpr Problem kFileOfNoRank{
    "skipped_file",
    Severity::note,
    "file has no rank and no kernels, like a server's front end, and was skipped",
    "files have no rank and no kernels, like a server's front end, and were skipped",
    "The ranks' results are not affected",
    "To see its CPU time, pass that file by itself"};

inline constexpr Problem kCopyOfRank{
    "skipped_file",
    Severity::note,
    "merged or exported copy of a rank was skipped, as the rank is in another file",
    "merged or exported copies of ranks were skipped, as the ranks are in other files",
    "Nothing is counted twice",
    "Move the copy out of the folder to save the time of reading it"};

inline constexpr Problem kEarlierFlightRecording{
    "skipped_file",
    Severity::note,
    "flight recording was skipped, as its rank has a newer one",
    "flight recordings were skipped, as their ranks have newer ones",
    "Nothing is counted twice, and runs are not mixed",
    "To read such a file, pass it by itself"};

inline constexpr Problem kOutsideSteps{"outside_steps",
                                       Severity::note,
                                       "file has none of the chosen steps",
                                       "files have none of the chosen steps",
                                       "Its rows are missing from all tables",
                                       "Widen --steps to include it"};

inline constexpr Problem kMissingRank{"missing_rank",
                                      Severity::warning,
                                      "rank of the job has no trace",
                                      "ranks of the job have no trace",
                                      "Time spent waiting for such a rank counts as transfer time, "
                                      "and the rank cannot be identified as a straggler",
                                      "Record every rank, and put all files in one folder"};

inline constexpr Problem kMissingWindow{
    "missing_rank",
    Severity::warning,
    "rank has fewer profiler cycles than another",
    "ranks have fewer profiler cycles than another",
    "In the missing steps, time spent waiting for such a rank counts as transfer time; the rank is "
    "left out of ops_spread",
    "Copy all its files, or choose one cycle with --steps"};

inline constexpr Problem kLaterWindow{
    "later_window",
    Severity::note,
    "file is a later profiler cycle of its rank",
    "files are later profiler cycles of their ranks",
    "In per-rank tables each cycle has its own rows, in order of time",
    "Choose one cycle with --steps"};

inline constexpr Problem kDuplicateRank{
    "duplicate_rank",
    Severity::warning,
    "file has the same rank as another, for the same time",
    "files have the same rank as another, for the same time",
    "Each has its own rows in per-rank tables, but only the first is compared with other ranks",
    "Pass one file per rank, or put rank<N> in each file's name"};

inline constexpr Problem kSeparateProcesses{
    "different_jobs",
    Severity::warning,
    "file is from a separate process, not from a rank of a job",
    "files are from separate processes, not from the ranks of a job",
    "The results mix these processes, all as rank 0",
    "Report on one file at a time"};

inline constexpr Problem kDifferentJobs{
    "different_jobs",
    Severity::warning,
    "file seems to be from a different job",
    "files seem to be from different jobs",
    "Comparisons across ranks mean little, and no straggler is named",
    "Give each job a folder, and compare two with `kinetrace diff`"};

inline constexpr Problem kUnmatchedCollective{
    "unmatched_collective",
    Severity::note,
    "collective call was found on no other rank",
    "collective calls were found on no other rank",
    "Such calls are listed in `collective_calls`, but left out of waiting times and bandwidths",
    "Record the same steps on all ranks, with a PyTorch whose kernels name their group"};

inline constexpr Problem kUnusedEvent{
    "unused_event",
    Severity::note,
    "event has a phase (`ph`) or flow type that PyTorch does not write",
    "events have phases (`ph`) or flow types that PyTorch does not write",
    "Such events are left out of all tables",
    "Use the file as PyTorch exported it"};

inline constexpr Problem kUnboundFlow{
    "unbound_flow",
    Severity::note,
    "flow event has no event to attach to",
    "flow events have no event to attach to",
    "Such flows are missing from the flow columns of `events`; no total is affected",
    "Use the file as PyTorch exported it"};

inline constexpr Problem kUnknownCategory{
    "unknown_category",
    Severity::warning,
    "event has an unknown category",
    "events have unknown categories",
    "Such events appear only in `events`; if they are kernels or copies, GPU time is too low",
    "Have the back end write them as kernel, gpu_memcpy or gpu_memset"};

inline constexpr Problem kUnpairedSpan{
    "unpaired_span",
    Severity::warning,
    "begin or end event is unmatched",
    "begin or end events are unmatched",
    "Such events have no duration and are left out of all totals",
    "Close every range before the recording stops"};

// Other profilers' files.

inline constexpr Problem kCutFile{
    "truncated",
    Severity::warning,
    "file ends early",
    "files end early",
    "Every complete record before the end is counted, but all totals may be low",
    "Let the profiler finish, and copy the file again if it was moved"};

inline constexpr Problem kDamagedPart{
    "damaged_file",
    Severity::warning,
    "damaged part of the file was skipped",
    "damaged parts of the file were skipped",
    "Its events are missing from all tables, so any total may be low",
    "Copy the file again in binary mode, or export it again"};

inline constexpr Problem kMissingName{
    "missing_name",
    Severity::warning,
    "name is missing from the file",
    "names are missing from the file",
    "Such events are named `unknown` plus a number; their times are still counted",
    "Export the file again, with all of its tables"};

inline constexpr Problem kUnreadRecords{
    "unread_records",
    Severity::note,
    "record is of a kind that kinetrace does not read",
    "records are of kinds that kinetrace does not read",
    "Such records are left out of all tables; GPU time is not affected",
    "See them in the profiler's own viewer"};

inline constexpr Problem kUnknownSlices{
    "unknown_slices",
    Severity::note,
    "slice has no rocprofv3 or PyTorch category",
    "slices have no rocprofv3 or PyTorch category",
    "Such slices count as annotations on the CPU; if they are kernels, GPU time is too low",
    "Give kernels the category `kernel`, and copies `gpu_memcpy`"};

inline constexpr Problem kWholeGraphs{
    "whole_graphs",
    Severity::warning,
    "graph launch was recorded as a single event",
    "graph launches were each recorded as a single event",
    "Each counts as one compute kernel, including the collectives, copies and gaps inside it",
    "Record with nsys profile --cuda-graph-trace=node"};

inline constexpr Problem kInferredRank{
    "inferred_rank",
    Severity::note,
    "process got its rank from the order of GPUs and files",
    "processes got their ranks from the order of GPUs and files",
    "The file names no rank, so the job's real rank numbers may differ",
    "Put rank<N> in the file's name; for a file of several processes, N is its machine's number"};

inline constexpr Problem kSecondFormat{
    "skipped_file",
    Severity::note,
    "file was skipped, as another has the same run in another format",
    "files were skipped, as others have the same runs in other formats",
    "Nothing is counted twice",
    "To read that file instead, pass it by itself"};

inline constexpr Problem kIndexBesideTraces{
    "skipped_file",
    Severity::note,
    "index was skipped, as its folder also has traces",
    "indexes were skipped, as their folders also have traces",
    "The traces were read, as they may have changed",
    "To read an index instead, pass it by itself"};

inline constexpr Problem kNoCalls{"no_launch",
                                  Severity::note,
                                  "trace has kernels but no API calls",
                                  "traces have kernels but no API calls",
                                  "GPU time is right, but the trace does not show why the GPU is "
                                  "idle, and what-if cannot shorten the gaps",
                                  "Have the profiler trace API calls too"};

inline constexpr Problem kUncountedTasks{
    "uncounted_task",
    Severity::warning,
    "task on the NPU is of a type that is not counted as work",
    "tasks on the NPU are of types that are not counted as work",
    "Their time shows as idle",
    "If they are parts of collectives, record at ProfilerLevel.Level1, which records the "
    "collectives"};

inline constexpr Problem kMinorUncountedTasks{
    "uncounted_task",
    Severity::note,
    "short task on the NPU is of a type that is not counted as work",
    "short tasks on the NPU are of types that are not counted as work",
    "Their time, under 1% of the kernel time, shows as idle",
    "Nothing needs to be done"};

inline constexpr Problem kOtherRanksLeftOut{
    "other_ranks",
    Severity::warning,
    "other process in the file was left out",
    "other processes in the file were left out",
    "This command reads only one trace, that of the lowest rank",
    "Use `kinetrace report` for all ranks"};

inline constexpr Problem kOtherFormat{
    "other_format",
    Severity::note,
    "trace is from another profiler, which records less than PyTorch's",
    "traces are from another profiler, which records less than PyTorch's",
    "The columns that need the missing data are null, and such tables are empty",
    "Record with torch.profiler or kinetrace.profiler to get them"};

inline constexpr Problem kNoOps{
    "no_ops",
    Severity::note,
    "trace has kernels but no ops",
    "traces have kernels but no ops",
    "The op tables list kernels under their own names; there is no roofline and no advice on ops",
    "Run PyTorch under torch.autograd.profiler.emit_nvtx(record_shapes=True)"};

// An execution trace, which `link` reads.

inline constexpr Problem kRepairedNode{"repaired_json",
                                       Severity::warning,
                                       "node of the execution trace was repaired",
                                       "nodes of the execution trace were repaired",
                                       "Names are kept as written; no id is affected",
                                       "Record with kinetrace.profiler, which escapes every name"};

inline constexpr Problem kUnreadableNode{"unreadable_event",
                                         Severity::warning,
                                         "node could not be read or repeats an id",
                                         "nodes could not be read or repeat an id",
                                         "Such a node is left out, and its children have no parent",
                                         "Look at the text at that offset, and record again"};

inline constexpr Problem kUnfinishedExecutionTrace{
    "truncated",
    Severity::warning,
    "execution trace is cut off",
    "execution traces are cut off",
    "Every complete node is counted, but a node is written after its children, so some have no "
    "parent",
    "Call unregister_callback(), or leave the profiler's with block, before the process ends"};

// Times that cannot be right.

inline constexpr Problem kUntimedEvent{
    "untimed_event",
    Severity::warning,
    "event has no timestamp",
    "events have no timestamp",
    "Such events are listed in `events` but left out of all totals, so busy time and op times may "
    "be low",
    "Synchronize the GPU before the profiler stops, and record fewer steps"};

inline constexpr Problem kBadDuration{
    "bad_duration",
    Severity::warning,
    "event has a duration that is missing, negative or over 7 days",
    "events have durations that are missing, negative or over 7 days",
    "Such events are listed in `events` but left out of all totals, so busy time and op times may "
    "be low",
    "Synchronize the GPU before the profiler stops, and update the driver if it happens again"};

inline constexpr Problem kCrossingOp{
    "crossing_span",
    Severity::warning,
    "op or API call starts inside an op and ends after it",
    "ops or API calls start inside ops and end after them",
    "Each was placed under the nearest event that fully encloses it, which may change self times "
    "and which op its kernels are attributed to; total GPU time is not affected",
    "The CPU's and the GPU runtime's clocks disagree; record fewer steps, with a newer PyTorch"};

inline constexpr Problem kCrossingRange{
    "crossing_span",
    Severity::note,
    "annotation or other range overlaps an event without nesting",
    "annotations or other ranges overlap events without nesting",
    "Each was placed under the nearest event that fully encloses it, which may change self times",
    "Close record_function ranges in the reverse order of opening; torch.compile's own ranges are "
    "not closed that way"};

inline constexpr Problem kLostReturn{
    "lost_return",
    Severity::note,
    "Python frame outlasts its caller, so its return was lost",
    "Python frames outlast their callers, so their returns were lost",
    "Each was ended with its caller, and may still be too long; times on the GPU are not affected",
    "Record with a newer PyTorch, or with kinetrace's profiler"};

inline constexpr Problem kProfilerStall{
    "profiler_stall",
    Severity::note,
    "stall of the program was caused by the profiler",
    "stalls of the program were caused by the profiler",
    "Step times and idle time include these stalls, but findings leave them out",
    "Nothing in the program needs fixing; a warm-up step in the profiler's schedule absorbs the "
    "first such stall"};

inline constexpr Problem kOverhangingSpan{"overhanging_span",
                                          Severity::note,
                                          "CPU event ends 1 µs after its parent",
                                          "CPU events end 1 µs after their parents",
                                          "The file rounds to microseconds, so such events still "
                                          "count as children; each self time may be 1 µs off",
                                          "PyTorch 2.4 and later record nanoseconds"};

inline constexpr Problem kSuspectKernel{"suspect_kernel",
                                        Severity::warning,
                                        "kernel overlaps many later kernels on its stream",
                                        "kernels overlap many later kernels on their streams",
                                        "The end time is probably wrong but is used as recorded, "
                                        "so op times and busy time may be too high",
                                        "Record again, and compare those kernels' times"};

inline constexpr Problem kDuplicateKernel{
    "duplicate_work",
    Severity::warning,
    "kernel or copy is an exact duplicate of another",
    "kernels and copies are exact duplicates of others",
    "Each duplicate is counted, so op times are too high; busy time is not affected",
    "Check the script that merged or rewrote the file"};

inline constexpr Problem kFarOffTime{
    "stray_time",
    Severity::warning,
    "kernel or copy starts over an hour away from the rest",
    "kernels and copies start over an hour away from the rest",
    "The start time is probably wrong, and so are idle_time, total_time and their percentages; op "
    "times are not affected",
    "Synchronize the GPU before the profiler starts, and record again"};

inline constexpr Problem kKernelBeforeLaunch{
    "work_before_launch",
    Severity::note,
    "kernel or copy starts before its launch call",
    "kernels and copies start before their launch calls",
    "The CPU and GPU clocks disagree, so start_ns cannot be compared between them; durations and "
    "attribution to ops are not affected",
    "Record fewer steps, with a newer PyTorch and driver"};

inline constexpr Problem kUnfinishedSpan{
    "unfinished_span",
    Severity::note,
    "event was still open when the recording stopped",
    "events were still open when the recording stopped",
    "Such an event is cut off at the end of the recording, so its time in host_ops is too low",
    "Stop the profiler outside any op or record_function range"};

// Gaps in the capture.

inline constexpr Problem kNoLaunch{
    "no_launch",
    Severity::warning,
    "kernel or copy has no launch call",
    "kernels and copies have no launch call",
    "Totals include them under their own names, so any op that launched them shows too little time",
    "Synchronize the GPU before the profiler starts, and include ProfilerActivity.CPU in the "
    "activities"};

inline constexpr Problem kLaunchWithoutKernel{
    "launch_without_work",
    Severity::warning,
    "kernel or graph launch has no kernel in the trace",
    "kernel or graph launches have no kernels in the trace",
    "Those kernels are missing from busy time and op times, and may show as idle time",
    "Synchronize the GPU before the profiler stops, add a warm-up step and record fewer steps"};

inline constexpr Problem kIncompleteStep{
    "incomplete_step",
    Severity::warning,
    "step lacks some of its kernels",
    "steps lack some of their kernels",
    "Such steps are left out of averages, findings and diffs; if no step is complete, those use "
    "the whole trace",
    "Synchronize the GPU before the profiler stops, add a warm-up step and record fewer steps"};

inline constexpr Problem kTimeBetweenSteps{
    "between_steps",
    Severity::warning,
    "gap lies between the steps",
    "gaps lie between the steps",
    "Step times, findings and diffs leave that time out",
    "Put the annotation around the whole iteration, the data loader included"};

inline constexpr Problem kInferredStep{
    "inferred_steps",
    Severity::note,
    "step was inferred from the kernels",
    "steps were inferred from the kernels",
    "The trace marks no steps, so their boundaries are a guess, and their phase is unknown",
    "Call profiler.step(), or pass the name of the annotation around each step as "
    "--step-annotation"};

inline constexpr Problem kNoRequests{
    "no_requests",
    Severity::note,
    "pause of the server is outside all steps",
    "pauses of the server are outside all steps",
    "The server is assumed to have waited for a request, so step times and findings leave that "
    "time out",
    "To see the server's peak throughput, record it under full load"};

inline constexpr Problem kParallelMismatch{
    "model_mismatch",
    Severity::warning,
    "trace has fewer ranks than --parallel says",
    "traces have fewer ranks than --parallel says",
    "MFU and bandwidth are too low",
    "Pass the parallel sizes that the server was started with"};

inline constexpr Problem kNoSuchPhase{"no_such_phase",
                                      Severity::warning,
                                      "trace has no complete step of that phase",
                                      "traces have no complete step of that phase",
                                      "--phase has no effect on it",
                                      "Choose a phase from the table `phases`"};

inline constexpr Problem kModelApplied{
    "model_applied",
    Severity::note,
    "step got its shapes from the model config",
    "steps got their shapes from the model config",
    "Their FLOP and byte counts are right only if the config and the parallel sizes are right",
    "If the sizes are wrong, correct them with --parallel"};

inline constexpr Problem kModelMismatch{
    "model_mismatch",
    Severity::warning,
    "step does not match the model config",
    "steps do not match the model config",
    "They get no FLOP or byte counts from --model",
    "Pass the config of the model that ran, and with a pipeline --parallel pp=N. Draft models and "
    "layers without attention are not modelled"};

inline constexpr Problem kModelUnused{"model_unused",
                                      Severity::warning,
                                      "trace has no step with a known number of tokens",
                                      "traces have no step with a known number of tokens",
                                      "--model has no effect",
                                      "--model needs the step annotations of vLLM or SGLang. For "
                                      "other runs, record with record_shapes=True"};

inline constexpr Problem kNoSuchSteps{
    "no_such_steps",
    Severity::warning,
    "trace has no event with the name given to --step-annotation",
    "traces have no event with the name given to --step-annotation",
    "The whole trace counts as one step",
    "Choose a name from the table `annotations`"};

inline constexpr Problem kGraphReplay{
    "graph_replay",
    Severity::note,
    "kernel or copy was replayed by a graph",
    "kernels and copies were replayed by graphs",
    "No op runs during a replay, so the op tables list them under their own names",
    "To see ops and shapes, also record the graphs' capture and pass it as --capture"};

inline constexpr Problem kMatchedReplay{
    "matched_replay",
    Severity::note,
    "replayed kernel or copy got its op from the capture",
    "replayed kernels and copies got their ops from the capture",
    "The op tables list them under the captured ops, with their shapes",
    "Where several captured graphs match one replay, only what they agree on is used"};

inline constexpr Problem kUnusedCapture{
    "unused_capture",
    Severity::warning,
    "trace has no graph replay that matches the capture",
    "traces have no graph replay that matches the capture",
    "--capture has no effect",
    "Pass a trace of the same program that includes the capture of its graphs, or the same step "
    "run without graphs"};

inline constexpr Problem kNoKernels{
    "no_device_work",
    Severity::note,
    "trace has no kernels, copies or memsets",
    "traces have no kernels, copies or memsets",
    "The GPU tables are empty; host_ops shows the CPU time",
    "If the run used an accelerator, add it to activities, as with ProfilerActivity.CUDA"};

inline constexpr Problem kNoShapes{
    "no_shapes",
    Severity::note,
    "op call with kernels has no input shapes",
    "op calls with kernels have no input shapes",
    "The input columns are null, so calls of different sizes share a row",
    "Record with record_shapes=True"};

inline constexpr Problem kCollectivesLeftOut{"collectives_left_out",
                                             Severity::note,
                                             "communication kernel was left out on request",
                                             "communication kernels were left out on request",
                                             "The op tables and kernel_summary leave this time "
                                             "out; gpu_timeline and device_events include it",
                                             "Drop --no-collectives to count it"};

// An index names a problem by its code and its place among those of that code, so keep their order.
inline constexpr const Problem* kAllProblems[] = {
    &kBareQuote,         &kBareBackslash,     &kControlByte,
    &kInvalidUtf8,       &kBareWord,          &kMissingValue,
    &kStrayComma,        &kTruncated,         &kUnfinishedRecording,
    &kLostCollection,    &kDroppedRecords,    &kDamagedRecording,
    &kUnreadableEvent,   &kUnreadableArgs,    &kUnreadableMetadata,
    &kTrailingData,      &kUnreadableFile,    &kDuplicateRank,
    &kUnusedEvent,       &kUnboundFlow,       &kUnknownCategory,
    &kUnpairedSpan,      &kUntimedEvent,      &kBadDuration,
    &kCrossingOp,        &kCrossingRange,     &kLostReturn,
    &kProfilerStall,     &kOverhangingSpan,   &kSuspectKernel,
    &kDuplicateKernel,   &kFarOffTime,        &kKernelBeforeLaunch,
    &kUnfinishedSpan,    &kNoLaunch,          &kLaunchWithoutKernel,
    &kIncompleteStep,    &kNoSuchSteps,       &kTimeBetweenSteps,
    &kGraphReplay,       &kMatchedReplay,     &kUnusedCapture,
    &kNoKernels,         &kNoShapes,          &kCollectivesLeftOut,
    &kSkippedFile,       &kFileOfNoRank,      &kCopyOfRank,
    &kOutsideSteps,      &kMissingRank,       &kMissingWindow,
    &kLaterWindow,       &kDifferentJobs,     &kUnmatchedCollective,
    &kInferredStep,      &kNoRequests,        &kParallelMismatch,
    &kNoSuchPhase,       &kModelApplied,      &kModelMismatch,
    &kModelUnused,       &kCutFile,           &kDamagedPart,
    &kMissingName,       &kUnreadRecords,     &kUnknownSlices,
    &kWholeGraphs,       &kInferredRank,      &kSecondFormat,
    &kNoCalls,           &kUncountedTasks,    &kMinorUncountedTasks,
    &kOtherRanksLeftOut, &kOtherFormat,       &kNoOps,
    &kRepairedNode,      &kUnreadableNode,    &kUnfinishedExecutionTrace,
    &kCollectorOverflow, &kGpuEventsEndEarly, &kEarlierFlightRecording,
    &kOpenRing,          &kSeparateProcesses, &kIndexBesideTraces,
};

}  // namespace kinetrace::problems
