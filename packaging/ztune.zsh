#compdef ztune

local curcontext=$curcontext state state_descr line ret=1
local -A opt_args
local -a common=(
  '(- : *)'{-h,--help}'[print the help]'
  '(-v --verbose)'{-v,--verbose}'[also show each request to the back end]'
  '(-q --quiet)'{-q,--quiet}'[hide progress and notes]'
)
local -a subcommands=(
  'init:write a spec for a job'
  "check:check a spec for mistakes"
  'run:start a study, or continue it'
  'resume:continue a study from its database'
  "report:show a study's best point and its trials"
  'best:print the best job, ready to submit'
  'rescore:read the saved logs again with a corrected objective'
  "stop:cancel and remove a study's jobs"
)

_arguments -C $common '(- : *)--version[print the version]' ': :->command' '*:: :->options' && ret=0
if [[ $state == command ]]; then
  _describe command subcommands
  return
fi
[[ $state == options ]] || return ret

local spec=':spec:_files' database='--db=[the database]:database:_files'
local -a options_of_command
local -a stored=($database '--study=[the study]:name: ')
local -a named=($database '(--name --study)'{--name,--study}"=[the study's name]:name: ")
local -a budget=(
  "--trials=[the study's total number of trials]:number: "
  '--parallel=[the number of trials that run at once]:number: '
  '*--retry=[run these trials again]:failed or trial numbers:(failed)'
)
local -a output=('(-o --output)'{-o+,--output=}'[write to this file]:file:_files')

curcontext=${curcontext%:*:*}:ztune-$words[1]:
case $words[1] in
  init)
    local dashes=$words[(i)--]
    if ((dashes < CURRENT)); then
      shift dashes words
      ((CURRENT -= dashes))
      _normal
      return
    fi
    options_of_command=(
      ':job or file:_files'
      '--log=[a log of the job]:log:_files'
      '(-n --namespace)'{-n+,--namespace=}"[the job's namespace]:namespace: "
      "--kind=[the job's kind]:kind:(PyTorchJob TrainJob TFJob MPIJob JobSet Job)"
      '--container=[the container that runs the program]:container: '
      "--context=[the kubeconfig's context]:context: "
      '--ssh=[the login host of a batch script]:host:_hosts'
      '--workdir=[the folder in which the script is submitted]:folder: '
      '--vertex=[a job as gcloud prints it]:file:_files'
      '--azureml=[a job as az prints it]:file:_files'
      '--sagemaker=[a job as aws prints it]:file:_files'
      "--project=[a Vertex AI job's project]:project: "
      "--region=[a Vertex AI or SageMaker job's region]:region: "
      "--subscription=[an Azure ML job's subscription]:subscription: "
      "--resource-group=[an Azure ML job's resource group]:group: "
      "--workspace=[an Azure ML job's workspace]:workspace: "
      "--endpoint=[a URL that replaces all of the service's hosts]:URL: "
      '--kubeconfig=[the kubeconfig]:kubeconfig:_files'
    )
    ;;
  check) options_of_command=($spec $database '--log=[a log to test the objective on]:log:_files') ;;
  run)
    options_of_command=(
      $spec $named $budget
      "--seed=[the sampler's seed]:number: "
      '--output=[the folder for the logs]:folder:_files -/'
    )
    ;;
  resume) options_of_command=($stored $budget) ;;
  report)
    options_of_command=(
      $stored $output
      '--format=[the format]:format:(text json csv markdown html junit swf)'
      '*--expect=[exit with code 3 unless this expression is true]:expression: '
    )
    ;;
  best) options_of_command=($stored $output '--format=[the format]:format:(job command params)') ;;
  rescore) options_of_command=($spec $named) ;;
  stop)
    options_of_command=(
      $stored '::spec:_files' '--orphans[cancel only the jobs whose database is lost]'
    )
    ;;
esac
_arguments $common $options_of_command
