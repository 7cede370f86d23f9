# Copy this file into .gitlab-ci.yml. Set the variable ZTUNE_IMAGE to an image built from the
# Dockerfile. For a job on a cluster, also set the variable KUBECONFIG, with the type File.
tune:
  image: $ZTUNE_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      changes: [spec.yaml]
  # Only one run is allowed at a time, so that each starts from what the previous run saved.
  resource_group: ztune
  interruptible: false
  timeout: 3h
  variables:
    SPEC: spec.yaml
    EXPECT: improvement > 0.05
    TIME_LIMIT: 160m   # less than timeout, because GitLab saves nothing after a timeout
  cache:
    key: ztune-$CI_COMMIT_REF_SLUG
    when: always
    paths: [study.db*, outputs/]
  script:
    - ztune check "$SPEC"
    # ztune exits with 0 or 1 when the study has ended, and 1 means that no trial succeeded.
    # It exits with 2 when it rejects the spec. Any other status means a pause or a timeout.
    - |
      status=0
      timeout "$TIME_LIMIT" ztune run "$SPEC" || status=$?
      case $status in
        0 | 1) ;;                  # it has ended; 1 is with no successful trial
        2) exit 2 ;;               # it was refused, so a report would be of an older spec
        *) ztune stop || true ;;   # paused or out of time; the next run goes on
      esac
    - ztune report --format html -o report.html
    - ztune report --format markdown -o report.md --expect "$EXPECT" || true
    # EXPECT applies only if the study succeeded. Otherwise the job exits with ztune's status.
    - ztune report --format junit -o junit.xml --expect "$EXPECT" || [ "$status" != 0 ] || exit 3
    - exit "$status"
  after_script:
    - if [ "$CI_JOB_STATUS" = canceled ]; then ztune stop; fi
  artifacts:
    when: always
    paths: [report.html, report.md, outputs/]
    reports:
      junit: junit.xml
