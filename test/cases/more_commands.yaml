# In the form of commands.json. Unless given, `rules` sets --lr to the parameter v, and the command
# runs in bash. `gets` holds each program's last call; `says` is part of the error.
- name: a here-document is data
  command: |
    cat > notes.txt <<EOF
    python other.py --lr 0.1 it's
    EOF
    python train.py
  gets: {python: [train.py, --lr, '0.5']}
- name: new words go before a here-document
  command: "python train.py <<-'EOF' > out.txt\n\t--lr 3\n\tEOF\n"
  gets: {python: [train.py, --lr, '0.5']}
- name: a script in a here-document
  command: "bash <<'EOF'\npython train.py --lr 0.1\nEOF\n"
  v: "a 'b' $c"
  gets: {python: [train.py, --lr, "a 'b' $c"]}
- name: a substitution in an argument is not the trainer
  command: python train.py --tag "$(python3 name.py --short)x" --n $((1 + (2)))
  gets: {python: [train.py, --tag, x, --n, '3', --lr, '0.5'], python3: [name.py, --short]}
- name: a substitution as the old value goes whole
  command: python train.py --lr "$(echo "0.1 )")" --b `echo 2`
  gets: {python: [train.py, --lr, '0.5', --b, '2']}
- name: a helper in a substitution is not the trainer
  command: "PORT=$(python3 port.py)\ntorchrun train.py"
  gets: {torchrun: [train.py, --lr, '0.5'], python3: [port.py]}
- name: the trainer may be inside a substitution
  command: out=$(python train.py); echo "$out"
  gets: {python: [train.py, --lr, '0.5']}
- name: the trainer may be inside backticks
  command: echo "`python train.py`"
  v: a"`b\$c
  gets: {python: [train.py, --lr, 'a"`b\$c']}
- name: a commented command is no command
  command: "# python old.py --lr 9 isn't used\npython train.py a#b # --lr 3"
  gets: {python: [train.py, 'a#b', --lr, '0.5']}
- name: pip through python is no trainer
  command: python3 -m pip install x; python train.py & wait
  gets: {python: [train.py, --lr, '0.5'], python3: [-m, pip, install, x]}
- name: the command that holds the option is chosen
  command: python3 prepare.py --seed 1 && python train.py --lr 1 --seed 1
  rules: {set: {--lr: '${{ v }}', --seed: 7}}
  gets: {python: [train.py, --lr, '0.5', --seed, '7'], python3: [prepare.py, --seed, '1']}
- name: every occurrence is overwritten
  command: python train.py --lr 1 "--lr=2" --lr='3' '--lr' "4"
  v: x y
  gets: {python: [train.py, --lr, x y, --lr=x y, --lr=x y, --lr, x y]}
- name: an option without its value gets one
  command: python train.py --lr --lr= --b
  gets: {python: [train.py, --lr, '0.5', --lr=0.5, --b]}
- name: an empty value is one word
  command: python train.py --lr 1 --b
  v: ''
  gets: {python: [train.py, --lr, '', --b]}
- name: a value with a line end is one word
  command: python train.py
  v: "a\nb"
  gets: {python: [train.py, --lr, "a\nb"]}
- name: redirections among the words stay
  command: 2>/dev/null python train.py >out.txt --b 2 2>&1 < /dev/null &>>all.txt
  gets: {python: [train.py, --b, '2', --lr, '0.5']}
- name: a process substitution is a redirection
  command: python train.py > >(tee out.txt) 2>&1
  gets: {python: [train.py, --lr, '0.5']}
- name: a continuation before a pipe
  command: "python train.py \\\n  --b 2\\\n  | tee out.txt || { echo failed; exit 1; }"
  gets: {python: [train.py, --b, '2', --lr, '0.5']}
- name: a variable that is a value is replaced where it is used
  command: LR=0.1; python train.py --lr $LR --tag=run-$LR --lr=${LR}
  v: a b
  gets: {python: [train.py, --lr, a b, --tag=run-0.1, --lr=a b]}
- name: strings that are built up
  command: |
    LR=0.1
    A="--lr $LR"
    A="$A --b 2"
    A+=' --c 3'
    python train.py ${A} --name $LR
  rules: {set: {--lr: '${{ v }}', --c: 4}, remove: [--b]}
  gets: {python: [train.py, --lr, '0.5', --c, '4', --name, '0.1']}
- name: a string over several lines
  command: "A=\"\n  --lr 1 \\\n  --b 2\n\"\npython train.py $A"
  gets: {python: [train.py, --lr, '0.5', --b, '2']}
- name: a value that a string would split moves to the command
  command: A="--lr 1 --b 2"; python train.py $A
  v: a b
  gets: {python: [train.py, --b, '2', --lr, a b]}
- name: a string that the command does not use is left alone
  command: A="--lr 1"; python train.py; upload $A
  gets: {python: [train.py, --lr, '0.5'], upload: [--lr, '1']}
- name: the last assignment counts
  command: A="--lr 1"; upload $A; A="--b 2"; python train.py $A
  gets: {python: [train.py, --b, '2', --lr, '0.5'], upload: [--lr, '1']}
- name: both arms of an if are edited
  command: if [[ -n "$NOPE" && a =~ ^(a|b)$ ]]; then A="--lr 1"; elif false; then A="--lr 2"; else A="--lr 3"; fi; python train.py $A
  gets: {python: [train.py, --lr, '0.5']}
- name: an option that only one arm has is also appended
  command: A=""; [ -n "$NOPE" ] && A="--lr 1"; python train.py $A
  gets: {python: [train.py, --lr, '0.5']}
- name: the arms of a case are edited
  command: |
    case "${SIZE:-big}" in
      small|tiny) A="--lr 1" ;;
      (*) A="--lr 2 --b 1"
    esac
    python train.py $A
  gets: {python: [train.py, --lr, '0.5', --b, '1']}
- name: arrays that are built up and used without quotes
  command: |
    A=(
      --lr 1  # tuned
      --b 2
    )
    A+=(--c "x y")
    B=("${A[@]}" --d)
    python train.py ${B[@]}
  gets: {python: [train.py, --lr, '0.5', --b, '2', --c, x, y, --d]}
- name: an array keeps a value with spaces in its place
  command: declare -a A=(--lr 1 --b 2); python train.py ${A[@]+"${A[@]}"}
  v: a b
  gets: {python: [train.py, --lr, a b, --b, '2']}
- name: a default value is followed
  command: A=${A:-"--lr 1 --b 2"}; "${PYTHON:-python}" train.py $A --c ${C:-3}
  rules: {set: {--lr: '${{ v }}', --c: 4}}
  gets: {python: [train.py, --lr, '0.5', --b, '2', --c, '4']}
- name: a command put together from variables
  command: |
    export LAUNCHER="torchrun --nnodes 1"
    export CMD=" train.py --lr 1 "
    srun --wait=60 bash -c "$LAUNCHER --node_rank \$((0 + 0)) $CMD" 2>&1 | tee log.txt
  rules: {set: {--lr: '${{ v }}', --b: 2}, launcher: {--nproc_per_node: 4, --wait: 5}}
  v: it's $5
  gets:
    torchrun: [--nnodes, '1', --node_rank, '0', --nproc_per_node, '4', train.py, --lr, it's $5, --b, '2']
- name: new words go before the pipe of a command in a variable
  command: CMD='python train.py | tee out.txt'; eval "$CMD"
  v: a "b" 'c'
  gets: {python: [train.py, --lr, a "b" 'c']}
- name: a command in a variable that is run directly
  command: CMD="python train.py --lr 1"; echo $CMD; $CMD
  rules: {set: {--lr: '${{ v }}', --b: x y}}
  gets: {python: [train.py, --lr, '0.5', --b, x y]}
- name: three shells deep
  command: [sh, -c, "bash -euo pipefail -c 'sh -c \"python train.py --lr 1\"'"]
  v: a'b"c\d$e`f
  gets: {python: [train.py, --lr, 'a''b"c\d$e`f']}
- name: a variable that is not exported does not reach an inner shell
  command: A="--lr 1"; bash -c 'python train.py $A'
  gets: {python: [train.py, --lr, '0.5']}
- name: a function and its arguments
  command: |
    function train { python train.py --b 1 "$@"; }
    unused() { python3 other.py; }
    train --lr 1
  gets: {python: [train.py, --b, '1', --lr, '0.5']}
- name: a function that runs its arguments
  command: run() { echo "+ $*"; "$@"; }; run pip install x; run python train.py
  gets: {python: [train.py, --lr, '0.5'], pip: [install, x]}
- name: the arguments after a script's text
  command: [bash, -c, 'exec python train.py "$@"', --, --lr, '1']
  gets: {python: [train.py, --lr, '0.5']}
- name: a trainer in a loop, a group and a subshell
  command: for i in 1; do while true; do time { (cd . && python train.py); }; break; done; done
  gets: {python: [train.py, --lr, '0.5']}
- name: wrappers before the trainer
  command: A=1 timeout -s KILL 1h env B=2 nice -n 1 python -u -W ignore -m pkg.train -m 1
  rules: {set: {-m: '${{ v }}', -n: 3}}
  gets: {python: [-u, -W, ignore, -m, pkg.train, -m, '0.5', -n, '3']}
- name: a program that is no known trainer
  command: mkdir -p out && cd . && bench -j4 && echo done
  rules: {set: {-j: 8}}
  gets: {bench: [-j8]}
- name: program edits each arm that runs it
  command: if false; then torchrun src/train.py --lr 1; else python ./train.py; fi; cp train.py x || true
  rules: {program: train.py, set: {--lr: '${{ v }}'}}
  gets: {python: [./train.py, --lr, '0.5']}
- name: an option in one arm does not settle which arm runs
  command: if false; then torchrun train.py --lr 1; else python train.py; fi
  gets: error
  says: torchrun train.py --lr 1
- name: one block for each program
  command: python3 prepare.py && python fit.py
  rules:
    - {program: prepare.py, set: {--shards: 2}}
    - {program: fit.py, set: {--lr: '${{ v }}'}}
  gets: {python3: [prepare.py, --shards, '2'], python: [fit.py, --lr, '0.5']}
- name: a program that is not there
  command: python train.py
  rules: {program: fit.py, set: {--lr: 1}}
  gets: error
  says: python train.py
- name: a script file that program names passes words on
  command: bash ./run.sh
  rules: {program: run.sh, set: {--lr: '${{ v }}'}}
  gets: {python: [train.py, --lr, '0.5']}
- name: a script file's own option is overwritten
  command: bash run.sh --lr 1
  gets: {python: [train.py, --lr, '0.5']}
- name: a script file that is run directly
  command: ./run.sh
  gets: error
  says: 'program: run.sh'
- name: a shell text that cannot be read
  command: bash -c "$(cat cmd.txt)"
  gets: error
  says: cannot tell what that command runs
- name: a quote that is never closed
  command: python train.py --note 'x
  gets: error
  says: never closed
- name: true adds a flag once
  command: python train.py --amp x
  rules: {set: {--amp: true, --compile: true, --debug: false}}
  gets: {python: [train.py, --amp, x, --compile]}
- name: booleans in other spellings
  command: python train.py --a yes --b=OFF c=True +d=false
  rules: {set: {--a: false, --b: true, c: false, d: true, e: false}}
  gets: {python: [train.py, --a, 'no', --b=ON, c=False, +d=true, e=false]}
- name: a flag in a variable is dropped
  command: AMP=--amp; A="--x --fast"; python train.py $AMP $A data
  rules: {set: {--amp: false, --fast: false}}
  gets: {python: [train.py, --x, data]}
- name: a flag before an unknown variable is a doubt
  command: python train.py --amp $USE_AMP
  rules: {set: {--amp: false}}
  gets: error
  says: cannot tell
- name: null removes an option, there or not
  command: python train.py --betas 0.9 0.99 data.csv --x=1 k=2
  rules: {set: {--betas: null, --x: null, k: null, --absent: null}}
  gets: {python: [train.py, data.csv]}
- name: lists of another length
  command: python train.py --a 1 2 3 --b x --c=1,2 d=[1]
  rules: {set: {--a: [9], --b: [p, q], --c: [3, 4], d: [5, 6], --e: [7, 8]}}
  gets: {python: [train.py, --a, '9', --b, p, q, '--c=3,4', 'd=[5,6]', --e, '7', '8']}
- name: a launcher's option in its other spelling
  command: torchrun --standalone --nproc-per-node=8 train.py --nproc_per_node 1
  rules: {launcher: {--nproc_per_node: 2}}
  gets: {torchrun: [--standalone, --nproc-per-node=2, train.py, --nproc_per_node, '1']}
- name: a launcher's option goes before -m
  command: python -m torch.distributed.run --nnodes 1 -m pkg.train
  rules: {launcher: {--nproc_per_node: 2}}
  gets: {python: [-m, torch.distributed.run, --nnodes, '1', --nproc_per_node, '2', -m, pkg.train]}
- name: set finds a long option at the launcher
  command: accelerate launch --multi_gpu --num_processes 8 train.py
  rules: {set: {--num_processes: 2}, launcher: {--mixed_precision: bf16}}
  gets: {accelerate: [launch, --multi_gpu, --num_processes, '2', --mixed_precision, bf16, train.py]}
- name: a launcher rule with no launcher
  command: python train.py
  rules: {launcher: {--nproc_per_node: 2}}
  gets: error
  says: no launcher
- name: mpirun forwards the variable
  command: mpirun -np 2 --mca btl tcp python train.py
  rules: {launcher: {-np: 4}}
  gets: {mpirun: [-x, V, -np, '4', --mca, btl, tcp, python, train.py]}
- name: mpirun's own value of the variable is overwritten
  command: mpirun -x V=1 python train.py
  gets: {mpirun: [-x, V=0.5, python, train.py, --lr, '0.5']}
- name: env wins over every form of assignment
  command: |
    V=1; declare -x V="2" W=3; export "V=4"; unset V; V=${V:-5}
    V=6 env V=7 sh -c 'python train.py "$V" $W'
  v: a b
  rules: {append: [z]}
  gets: {python: [train.py, a b, '3', z]}
- name: env cannot win over a loop
  command: for V in 1 2; do python train.py $V; done
  gets: error
  says: computes V
- name: templates are quoted for their place
  command: |
    # ${{ v }}
    python train.py ${{ v }} "<${{ v }}>" '<${{ v }}>' $'<${{ v }}>' "$(printf %s ${{ v }})" \
      "$(cat <<EOF
    ${{ v }}
    EOF
    )" '$${{ v }}'
  v: a 'b' "c" $d `e` \f *
  rules: {}
  gets:
    python:
      - train.py
      - &v a 'b' "c" $d `e` \f *
      - &w <a 'b' "c" $d `e` \f *>
      - *w
      - *w
      - *v
      - *v
      - ${{ v }}
- name: a template in an inner script is quoted for both
  command: bash -c "python train.py --tag ${{ v }}"
  v: a; b "c" $d
  rules: {}
  gets: {python: [train.py, --tag, a; b "c" $d]}
- name: a template that a string would split
  command: A="--tag ${{ v }}"; python train.py $A
  v: a b
  rules: {}
  gets: error
  says: one word
- name: a number never joins the redirection after it
  command: python train.py --lr x>out.txt; upload ${{ v }}>out.txt
  v: '2'
  gets: {python: [train.py, --lr, '2'], upload: ['2']}
- name: a new number never joins the redirection after it
  command: python train.py>out.txt
  v: '2'
  gets: {python: [train.py, --lr, '2']}
- name: a template never joins the variable before it
  command: X=a; python train.py "$X${{ v }}" $X${{ v }} '$X${{ v }}'
  v: b
  rules: {}
  gets: {python: [train.py, ab, ab, $Xb]}
- name: a function that shifts its arguments
  command: retry() { local n=$1; shift; for i in $n; do "$@"; done; }; python3 prep.py; retry 3 python t.py --lr 1
  gets: {python: [t.py, --lr, '0.5'], python3: [prep.py]}
- name: slices of arguments and arrays
  command: A=(--amp --x); f() { python t.py "${@:2}" "${A[@]:1}"; }; f name --amp --y
  rules: {set: {--amp: false, --x: false}}
  gets: {python: [t.py, --y]}
- name: options that a variable switches on
  command: A=1; F=ck; python t.py ${A:+--amp} ${F:+--resume $F} ${A:+--lr 2} ${NOPE:+--b 1}
  rules: {set: {--amp: false, --resume: null, --lr: '${{ v }}', --b: 2}}
  gets: {python: [t.py, --lr, '0.5', --b, '2']}
- name: a flag that a substitution may print cannot be dropped
  command: python t.py $([ -n "$HOME" ] && echo --amp)
  rules: {set: {--amp: false}}
  gets: error
  says: cannot drop --amp
- name: a command in a printed here-document
  command: "CMD=$(cat <<EOF\npython t.py --lr 1\nEOF\n)\nbash -c \"$CMD\""
  rules: {set: {--lr: '${{ v }}', --b: 2}}
  gets: {python: [t.py, --lr, '0.5', --b, '2']}
- name: what follows an arm that exits is the other arm
  command: if [ -n "$NOPE" ]; then torchrun t.py --lr 1; exit; fi; python t.py
  rules: {program: t.py, set: {--lr: '${{ v }}'}}
  gets: {python: [t.py, --lr, '0.5']}
- name: a function that returns early
  command: pick() { if [ -z "$NOPE" ]; then A="--x 1"; return; fi; A="--lr 2"; }; pick; python t.py $A
  gets: {python: [t.py, --x, '1', --lr, '0.5']}
- name: another arm that may train is a doubt
  command: if [ -n "$NOPE" ]; then torchrun t.py --lr 1; else bash run.sh; fi
  gets: error
  says: several commands
- name: blocks that share a variable cannot disagree
  command: A=(--lr 1); python a.py "${A[@]}"; python3 b.py "${A[@]}"
  rules:
    - {program: a.py, set: {--lr: '${{ v }}'}}
    - {program: b.py, set: {--lr: 7}}
  gets: error
  says: another block undoes
- name: program prefers its words side by side
  command: python llm serve; python3 llm bench serve
  rules: {program: llm serve, set: {--lr: '${{ v }}'}}
  gets: {python: [llm, serve, --lr, '0.5'], python3: [llm, bench, serve]}
- name: the text of flock -c is a script
  command: flock lock -c "python t.py --lr 1"
  gets: {python: [t.py, --lr, '0.5']}
- name: a new option goes before the end of options
  command: python t.py -- extra
  gets: {python: [t.py, --lr, '0.5', --, extra]}
- name: env passes srun's own list
  command: srun --export=ALL,V=2 sh -c 'python t.py $V'
  gets: {python: [t.py, '0.5', --lr, '0.5']}
- name: env cannot pass ssh
  command: ssh host python t.py
  rules: {}
  gets: error
  says: does not pass the variable V
