"""The two scripts that run beside a submission, inside a trial's own processes.

They do not import `lantern`, because a submission may bring its own version of that
package. They talk to the referee through files in the trial's scratch folder.
"""
