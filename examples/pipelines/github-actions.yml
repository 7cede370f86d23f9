# Copy this file to .github/workflows/tune.yml. Set the variable ZTUNE_IMAGE to an image built from
# the Dockerfile. For a job on a cluster, also set the secret KUBECONFIG to a kubeconfig's text.
name: Tune

on:
  workflow_dispatch:
  push:
    branches: [main]
    paths: [spec.yaml]

permissions:
  contents: read

# Only one run is allowed at a time, so that each starts from what the previous run saved.
concurrency:
  group: ztune
  cancel-in-progress: false

env:
  SPEC: spec.yaml
  EXPECT: improvement > 0.05
  TIME_LIMIT: 330m   # less than timeout-minutes, to leave time for saving the study
  KUBECONFIG: /tmp/kubeconfig

jobs:
  tune:
    runs-on: ubuntu-latest
    container: ${{ vars.ZTUNE_IMAGE }}
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4

      # A cache cannot be overwritten, so each run saves a new one and restores the newest.
      - name: Restore the study
        id: restore
        uses: actions/cache/restore@v4
        with:
          key: ztune-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ztune-
          path: |
            study.db*
            outputs

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: umask 077 && printenv CONTENT > "$KUBECONFIG"

      - name: Check the spec
        run: ztune check "$SPEC"

      # ztune exits with 0 or 1 when the study has ended, and 1 means that no trial succeeded.
      # It exits with 2 when it rejects the spec. Any other status means a pause or a timeout.
      - name: Run the study
        run: |
          status=0
          timeout "$TIME_LIMIT" ztune run "$SPEC" || status=$?
          case $status in
            0 | 1) ;;                  # it has ended; 1 is with no successful trial
            2) exit 2 ;;               # it was refused, so a report would be of an older spec
            *) ztune stop || true ;;   # paused or out of time; the next run goes on
          esac
          echo "STATUS=$status" >> "$GITHUB_ENV"

      - name: Remove the jobs of a cancelled run
        if: cancelled()
        run: ztune stop

      - name: Save the study
        if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          key: ztune-${{ github.run_id }}-${{ github.run_attempt }}
          path: |
            study.db*
            outputs

      # EXPECT applies only if the study succeeded. Otherwise the job exits with ztune's status.
      - name: Report
        run: |
          ztune report --format html -o report.html
          ztune report --format markdown --expect "$EXPECT" >> "$GITHUB_STEP_SUMMARY" || true
          ztune report --format junit -o junit.xml --expect "$EXPECT" || [ "$STATUS" != 0 ] || exit 3
          exit "$STATUS"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ztune-report-${{ github.run_attempt }}
          if-no-files-found: ignore
          path: |
            report.html
            junit.xml
            outputs
