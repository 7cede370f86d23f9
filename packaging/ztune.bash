# Completion of ztune for bash.
# shellcheck shell=bash

_ztune() {
  local typed=$2 previous=$3 command='' words='' at
  COMPREPLY=()
  # bash splits --format=html into three words.
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi

  for ((at = 1; at < COMP_CWORD; at++)); do
    if [[ $command == init && ${COMP_WORDS[at]} == -- ]]; then
      if ((at + 1 == COMP_CWORD)); then mapfile -t COMPREPLY < <(compgen -c -- "$typed"); fi
      compopt -o default -o filenames
      return
    fi
    [[ -n $command || ${COMP_WORDS[at]} == -* ]] || command=${COMP_WORDS[at]}
  done

  case "$command $previous" in
    'report --format') words='text json csv markdown html junit swf' ;;
    'best --format') words='job command params' ;;
    'init --kind') words='PyTorchJob TrainJob TFJob MPIJob JobSet Job' ;;
    'run --retry' | 'resume --retry') words='failed' ;;
    'run --output') compopt -o dirnames ;;
    *' --db' | *' --log' | *' --kubeconfig' | *' --output' | *' -o') compopt -o default ;;
    'init --vertex' | 'init --azureml' | 'init --sagemaker') compopt -o default ;;
    *' --project' | *' --region' | *' --endpoint') ;;
    *' --subscription' | *' --resource-group' | *' --workspace') ;;
    *' --study' | *' --name' | *' --trials' | *' --parallel' | *' --seed' | *' --expect') ;;
    *' --namespace' | *' -n' | *' --container' | *' --context' | *' --ssh' | *' --workdir') ;;
    *)
      if [[ -z $command && $typed != -* ]]; then
        words='init check run resume report best rescore stop'
      elif [[ $command =~ ^(init|check|run|rescore)$ && $typed != -* ]]; then
        compopt -o default
      elif [[ $previous == --orphans && $typed != -* ]]; then
        compopt -o default
      else
        case $command in
          '') words='--version' ;;
          init)
            words='--log -n --namespace --kind --container --context --kubeconfig --ssh --workdir'
            words+=' --vertex --azureml --sagemaker --project --region --subscription'
            words+=' --resource-group --workspace --endpoint'
            ;;
          check) words='--log --db' ;;
          run) words='--db --name --study --trials --parallel --seed --output --retry' ;;
          resume) words='--db --study --trials --parallel --retry' ;;
          report) words='--db --study --format -o --output --expect' ;;
          best) words='--db --study --format -o --output' ;;
          rescore) words='--db --study --name' ;;
          stop) words='--db --study --orphans' ;;
        esac
        words+=' -h --help -v --verbose -q --quiet'
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}

complete -F _ztune ztune
