"""The working files of project memory: active context, progress, reference files, ADRs and summaries."""
