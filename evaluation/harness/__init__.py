"""The two scripts that run beside a submission, inside a trial's own processes.

They import neither `lantern` nor `evaluation`, because a submission may bring packages of either
name. They talk to the referee through files in the trial's scratch folder.
"""
